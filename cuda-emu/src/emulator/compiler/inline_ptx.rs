//! Turns the few inline PTX instructions that have a stand-in (device/builtin/ptx.h) into calls.

use super::builtin::declared;
use cuda_source::tokens::{Token, closing, spell};

/// `tokens` lie inside the brackets of an `asm` statement. Gives `None` for PTX that is not modelled.
pub(super) fn translate(tokens: &[Token]) -> Option<String> {
    let literals = tokens.iter().map_while(|token| token.text.strip_prefix('"')?.strip_suffix('"'));
    let template = literals.collect::<String>().replace("\\n", " ").replace("\\t", " ").replace(['{', '}'], " ");

    let (mut operands, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        let end = closing(tokens, at);
        if tokens[at].text == "(" {
            operands.push(spell(&tokens[at..=end]));
        }
        at = end + 1;
    }

    let statements = template.split(';').map(str::trim).filter(|statement| !statement.is_empty());
    let calls = statements.map(|statement| call(statement, &operands)).collect::<Option<Vec<_>>>()?;
    Some(if calls.is_empty() { "__threadfence_block()".into() } else { calls.join(", ") })
}

fn call(statement: &str, operands: &[String]) -> Option<String> {
    let (instruction, arguments) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
    let arguments = arguments.split(',').map(str::trim).filter(|argument| !argument.is_empty()).map(|argument| {
        let name = argument.strip_prefix('%')?.trim_start_matches('%');
        match name.parse::<usize>() {
            Ok(index) => operands.get(index).cloned(),
            Err(_) => Some(stand_in(name)? + "()"),
        }
    });
    Some(format!("{}({})", stand_in(instruction)?, arguments.collect::<Option<Vec<_>>>()?.join(", ")))
}

fn stand_in(name: &str) -> Option<String> {
    declared(&format!("__ptx_{}", name.replace('.', "_"))).map(String::from)
}
