use crate::{shapes, try_skip};
use cuda_source::tokens::Tokens;
use cuda_source::{Target, amend, kernel_names, variable_names};
use std::path::Path;

const SPLINTERS: &str = "( ) { } [ ] < > >> <<< >>> ; , :: : = * & # ## ... \" ' /* */ // \\ R\"( é \0 template struct enum \
    namespace using typedef operator const extern \"C\" virtual friend __global__ __device__ __VA_OPT__ defined std";
const DIRECTIVES: &str = "if ifdef elif else endif define undef include pragma line";

/// The project's own CUDA C, in pieces of at most 8 KiB.
fn corpus(folder: &Path, sources: &mut Vec<String>) {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            corpus(&path, sources);
        } else if path.extension().is_some_and(|extension| ["cu", "cuh", "h"].contains(&extension.to_str().unwrap())) {
            let text: Vec<char> = std::fs::read_to_string(path).unwrap().chars().collect();
            sources.extend(text.chunks(8 << 10).map(String::from_iter));
        }
    }
}

fn pick<'a>(random: &mut fastrand::Rng, words: &'a str) -> &'a str {
    random.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn mutate(random: &mut fastrand::Rng, sources: &[String]) -> String {
    let split = |source: &'_ String| {
        source.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').map(String::from).collect::<Vec<_>>()
    };
    let (mut parts, other) = (split(random.choice(sources).unwrap()), split(random.choice(sources).unwrap()));
    for _ in 0..1 << random.u32(..6) {
        let (at, from) = (random.usize(..=parts.len()), random.usize(..other.len()));
        let end = parts.len().min(at + random.usize(..8));
        match random.u32(..16) {
            0 => parts.truncate(at),
            1 => drop(parts.drain(..at)),
            2..=5 => drop(parts.drain(at..end)),
            6..=8 => drop(parts.splice(at..at, other[from..].iter().take(random.usize(..40)).cloned())),
            9 => parts.insert(at, format!("\n#{} ", pick(random, DIRECTIVES))),
            _ => parts.insert(at, format!("{} ", pick(random, SPLINTERS))),
        }
    }
    parts.concat()
}

/// `FUZZ_CASES` sets how many are tried.
#[test]
fn no_mutation_of_our_own_sources_panics() {
    let (root, mut sources) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    // A packaged crate has only the first.
    let folders = ["src", "../cuda-safe/tests", "../cuda-emu/device", "../gpuarray/src", "../examples"];
    folders
        .iter()
        .map(|name| root.join(name))
        .filter(|path| path.is_dir())
        .for_each(|path| corpus(&path, &mut sources));
    sources.extend(shapes::of_size(200).map(|shape| shape.1));
    let programs: Vec<_> = sources.iter().filter(|source| source.contains("<<<")).cloned().collect();

    let (cases, mut accepted) = (std::env::var("FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap()), 0);
    for seed in 0..cases {
        let source = mutate(&mut fastrand::Rng::with_seed(seed), if seed % 2 == 0 { &sources } else { &programs });
        let outcome = std::panic::catch_unwind(|| {
            let mut tokens = Tokens::new(&source);
            let joined: String = tokens.by_ref().flat_map(|token| [token.before, token.text]).collect();
            assert_eq!(joined + tokens.rest(), source);
            drop((kernel_names(&source), variable_names(&source), amend(&source, &Target::default())));
            try_skip(&source, &[("program.h", &source)], &[]).or_else(|_| try_skip(&source, &[], &[])).is_ok()
        });
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}")));
    }
    assert!(accepted > cases / 3, "only {accepted} of {cases} got past the preprocessor");
}

/// Recursion on any of these would overflow the stack. `SHAPE_BYTES` sets their size; linear time shows as the same
/// rate at each.
#[test]
fn long_and_deep_sources_end_in_code_or_in_a_message() {
    let bytes = std::env::var("SHAPE_BYTES").map_or(40_000, |bytes| bytes.parse().unwrap());
    for (name, source) in shapes::of_size(bytes) {
        let start = std::time::Instant::now();
        match try_skip(&source, &[], &[]) {
            Ok(code) => assert!(code.source.len() < 20 * source.len(), "{name}"),
            Err(message) => assert!(message.starts_with("test.cu("), "{name}: {message}"),
        }
        println!("{name:20} {:5} ns a byte", start.elapsed().as_nanos() / source.len() as u128);
    }
}
