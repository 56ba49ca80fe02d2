//! Rewrites the C++ compiler's diagnostics in NVRTC's form, with the user's own line quoted.

use super::Source;
use std::fmt::Write;

/// Words that mark CUDA features with no stand-in.
const NOT_MODELLED: [&str; 8] =
    ["'tex", "'surf", "'cudaTexture", "'cudaSurface", "'nvcuda", "mma.h", "cuda/", "cuda_fp8.h"];

pub(super) fn append(log: &mut String, diagnostics: &[u8], source: &Source) {
    for line in String::from_utf8_lossy(diagnostics).lines() {
        let Some((file, number, message)) = locate(line) else {
            // The rest either says in which function the next message lies, or comes from the linker or the driver.
            if line.contains("error") || line.contains("undefined") {
                let _ = writeln!(log, "{line}");
            }
            continue;
        };
        if file.starts_with("built-in ") && !message.contains("error") {
            continue;
        }
        let _ = writeln!(log, "{file}({number}): {}", message.trim_start());
        if let Some(quoted) = quote(source, file, number) {
            let _ = writeln!(log, "  {quoted}");
        }
        if message.contains("error") && NOT_MODELLED.iter().any(|word| message.contains(word)) {
            *log += "note: this CUDA feature is not supported on the CPU emulator\n";
        }
        log.push('\n');
    }
}

/// Splits `file:line:column: message`, where the column may be missing.
fn locate(line: &str) -> Option<(&str, usize, &str)> {
    let (place, message) = line.split_once(": ").filter(|_| !line.starts_with(' '))?;
    let (rest, last) = place.rsplit_once(':')?;
    let before_column = rest.rsplit_once(':').and_then(|(file, number)| Some((file, number.parse().ok()?)));
    let (file, number) = before_column.or_else(|| Some((rest, last.parse().ok()?)))?;
    Some((file, number, message))
}

fn quote(source: &Source, file: &str, number: usize) -> Option<String> {
    let line_of = |text: &str| Some(text.lines().nth(number.checked_sub(1)?)?.to_string());
    match source.headers.iter().chain([&source.main]).find(|known| known.name == file) {
        Some(known) => line_of(&known.text),
        None if file == "name expressions" => line_of(&source.name_expressions.join("\n")),
        None => line_of(&std::fs::read_to_string(file).ok()?),
    }
}
