//! Guessing a source's kernels from its text, so that one compilation can probe them all.
//!
//! A kernel that is missed, or a guess that is wrong, costs another compilation and nothing else.

/// The qualified names of the kernels that are neither templates nor overloaded.
pub(crate) fn kernel_names(source: &str) -> Vec<String> {
    let mut names = declared(source, |declaration, end| kernel_name(declaration).filter(|_| end == "{"));
    let all = names.clone();
    names.retain(|name| all.iter().filter(|other| *other == name).count() == 1);
    names
}

/// The qualified names of `__device__` and `__constant__` variables, for messages.
pub(crate) fn variable_names(source: &str) -> Vec<String> {
    declared(source, |declaration, _| {
        let head = declaration.split(|token| matches!(*token, "=" | "[" | ",")).next()?;
        let is_variable = head.iter().any(|token| matches!(*token, "__device__" | "__constant__" | "__managed__"));
        let is_function = head.windows(2).any(|pair| pair[1] == "(" && !pair[0].starts_with("__"));
        head.last().copied().filter(|name| is_variable && !is_function && name.starts_with(is_word))
    })
}

/// The names that `pick` finds, given each declaration and the token that ends it.
fn declared(source: &str, pick: impl for<'a> Fn(&[&'a str], &str) -> Option<&'a str>) -> Vec<String> {
    let text = without_comments(source);
    let tokens = tokens(&text);
    // For each open brace, the namespace that it opens, if any.
    let (mut scopes, mut start, mut names) = (Vec::<String>::new(), 0, Vec::new());
    for (index, &token) in tokens.iter().enumerate() {
        let declaration = &tokens[start..index];
        if matches!(token, "{" | ";")
            && let Some(name) = pick(declaration, token)
        {
            names.push(scopes.concat() + name);
        }
        match token {
            "{" => {
                let keyword = declaration.iter().position(|&token| token == "namespace");
                let name = keyword.map_or(String::new(), |keyword| declaration[keyword + 1..].concat());
                scopes.push(if name.is_empty() { name } else { name + "::" });
            }
            "}" => _ = scopes.pop(),
            ";" => {}
            _ => continue,
        }
        start = index + 1;
    }
    names
}

fn kernel_name<'a>(declaration: &[&'a str]) -> Option<&'a str> {
    if !declaration.contains(&"__global__") || declaration.contains(&"template") {
        return None;
    }
    // The first name before a parenthesis that is no attribute such as `__launch_bounds__`.
    let mut depth = 0;
    declaration.windows(2).find_map(|pair| {
        depth += i32::from(pair[0] == "(") - i32::from(pair[0] == ")");
        let is_attribute = pair[0].starts_with("__") && pair[0].ends_with("__");
        (depth == 0 && pair[1] == "(" && pair[0].starts_with(is_word) && !is_attribute).then_some(pair[0])
    })
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Words and single characters, without preprocessor lines and literals.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut rest = line.trim_start();
        while let Some(first) = rest.chars().next() {
            let len = match first {
                '"' | '\'' => literal_len(rest),
                _ if is_word(first) => rest.find(|character| !is_word(character)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            tokens.push(&rest[..len]);
            rest = rest[len..].trim_start();
        }
    }
    tokens
}

/// The length of the literal that `text` starts with. A quote that is not closed on its line stands alone.
fn literal_len(text: &str) -> usize {
    let (bytes, mut index) = (text.as_bytes(), 1);
    while index < bytes.len() && bytes[index] != b'\n' {
        if bytes[index] == bytes[0] {
            return index + 1;
        }
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    1
}

/// Joins continued lines, and puts a space for each comment.
pub(super) fn without_comments(source: &str) -> String {
    let joined = source.replace("\\\r\n", "").replace("\\\n", "");
    let (mut rest, mut text) = (joined.as_str(), String::with_capacity(joined.len()));
    while let Some(index) = rest.find(['/', '"', '\'']) {
        text.push_str(&rest[..index]);
        rest = &rest[index..];
        let (len, is_comment) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), true),
            [b'/', b'*', ..] => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), true),
            [b'/', ..] => (1, false),
            _ => (literal_len(rest), false),
        };
        text.push_str(if is_comment { " " } else { &rest[..len] });
        rest = &rest[len..];
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::{kernel_names, variable_names};

    #[test]
    fn finds_variables_and_passes_over_functions() {
        let source = "__constant__ float weights[3] = {1, 2, 3}; __device__ int helper(int x) { int y; return x; }
            namespace state { __device__ __align__(16) unsigned *total = nullptr; } __device__ void later();";
        assert_eq!(variable_names(source), ["weights", "state::total"]);
    }

    #[test]
    fn finds_plain_kernels_and_passes_over_the_rest() {
        let source = r#"
            // __global__ void commented() {}
            #define MAKE(name) \
                __global__ void name() {}
            __global__ void declared(int);
            extern "C" { __global__ void __launch_bounds__(max(1, 2)) first(float *x) { printf("} /*"); } }
            namespace outer::inner { namespace { static __global__ void second() { if (1) {} } } }
            template <class T> __global__ void generic(T) {}
            __global__ void twin(int) {} __global__ void twin(float) {}
            __device__ int helper() { return '{'; } /* é */
            void __global__ third(void (*f)(int)) {}
        "#;
        assert_eq!(kernel_names(source), ["first", "outer::inner::second", "third"]);
    }
}
