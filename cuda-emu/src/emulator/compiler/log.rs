//! Rewrites the C++ compiler's diagnostics in NVRTC's form, with the user's own line quoted.

use super::{File, Source};
use cuda_source::tokens::Tokens;
use std::fmt::Write;

/// Words that mark CUDA features with no stand-in.
const NOT_MODELLED: [&str; 8] =
    ["'nvcuda", "mma.h", "cuda/", "cub/", "thrust/", "curand_kernel.h", "cuda_fp8.h", "'cudaGraph"];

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
    let renumbered = source.headers.iter().chain([&source.main]).find_map(|known| line_in(known, file, number));
    renumbered.or_else(|| match file {
        "name expressions" => line_of(&source.name_expressions.join("\n")),
        _ => line_of(&cuda_source::decode(&std::fs::read(file).ok()?)),
    })
}

/// The last line of `known` that its `#line` directives give this place.
fn line_in(known: &File, file: &str, number: usize) -> Option<String> {
    let (mut name, mut current, mut found) = (known.name.as_str(), 1, None);
    for line in known.text.lines() {
        let directive = Tokens::new(line).next().and_then(|token| token.directive());
        if let Some(("line", mut operands)) = directive {
            current = operands.next().and_then(|number| number.text.parse().ok()).unwrap_or(current);
            name = operands.header_name().unwrap_or(name);
            continue;
        }
        found = if (name, current) == (file, number) { Some(line) } else { found };
        current = current.saturating_add(1);
    }
    found.map(String::from)
}
