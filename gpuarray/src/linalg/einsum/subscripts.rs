//! NumPy's notation for a sum of products, as a label for each axis.

use super::Label;
use crate::{Error, Result};

/// Labels below this are letters, in ASCII order. The axes of an ellipsis count on from it, last axis first.
const LETTERS: Label = 52;

/// The subscripts of one operand, or of the result.
struct Pattern {
    text: String,
    letters: Vec<Label>,
    /// How many letters stand before it.
    ellipsis: Option<usize>,
}

pub(super) struct Subscripts {
    text: String,
    inputs: Vec<Pattern>,
    output: Pattern,
}

fn describe(label: Label) -> String {
    match label {
        0..26 => format!("`{}`", char::from(b'A' + label)),
        26..LETTERS => format!("`{}`", char::from(b'a' + label - 26)),
        _ => format!("axis -{} of `...`", label - LETTERS + 1),
    }
}

impl Pattern {
    fn parse(text: &str) -> std::result::Result<Self, String> {
        let (mut letters, mut ellipsis) = (Vec::new(), None);
        for (number, piece) in text.split("...").enumerate() {
            if number > 0 && ellipsis.replace(letters.len()).is_some() {
                return Err(format!("`{text}` has more than one `...`"));
            }
            for character in piece.chars().filter(|&character| character != ' ') {
                letters.push(match character {
                    'A'..='Z' => character as u8 - b'A',
                    'a'..='z' => character as u8 - b'a' + 26,
                    '.' => return Err("a `.` is not part of a `...`".into()),
                    other => return Err(format!("{other:?} is out of place: a subscript is a letter of ASCII")),
                });
            }
        }
        Ok(Self { text: text.trim().into(), letters, ellipsis })
    }

    /// With `hidden` axes in place of the ellipsis.
    fn labels(&self, hidden: usize) -> Vec<Label> {
        let (before, after) = self.letters.split_at(self.ellipsis.unwrap_or(0));
        let between = (0..hidden as Label).rev().map(|axis| LETTERS + axis);
        before.iter().copied().chain(between).chain(after.iter().copied()).collect()
    }
}

impl Subscripts {
    pub(super) fn parse(text: &str, operands: usize) -> Result<Self> {
        let refuse = |cause: String| Error::argument(format!("einsum: in {text:?}, {cause}"));
        let (inputs, output) = text.split_once("->").map_or((text, None), |(inputs, output)| (inputs, Some(output)));
        let inputs: Vec<Pattern> =
            inputs.split(',').map(|input| Pattern::parse(input).map_err(refuse)).collect::<Result<_>>()?;
        if inputs.len() != operands {
            return Err(refuse(format!(
                "there are subscripts for {} operands, but {operands} were given",
                inputs.len()
            )));
        }
        let uses = |letter: Label| inputs.iter().flat_map(|input| &input.letters).filter(|&&own| own == letter).count();
        let output = match output {
            Some(output) => Pattern::parse(output).map_err(refuse)?,
            None => {
                let letters = (0..LETTERS).filter(|&letter| uses(letter) == 1).collect();
                Pattern { text: String::new(), letters, ellipsis: Some(0) }
            }
        };
        for (at, &letter) in output.letters.iter().enumerate() {
            if uses(letter) == 0 {
                return Err(refuse(format!("the result has {}, which no operand has", describe(letter))));
            }
            if output.letters[..at].contains(&letter) {
                return Err(refuse(format!("the result has {} twice", describe(letter))));
            }
        }
        Ok(Self { text: text.into(), inputs, output })
    }

    /// The labels of operands with these shapes, and of the result. Axes with one label have one length, or else
    /// length 1 and are in different operands.
    pub(super) fn labels(&self, shapes: &[&[usize]]) -> Result<(Vec<Vec<Label>>, Vec<Label>)> {
        let refuse = |cause: String| Error::shape(format!("einsum: in {:?}, {cause}", self.text));
        let (mut all, mut most_hidden) = (Vec::new(), 0);
        // For each label, an operand that has it, and its length there.
        let mut met: Vec<(Label, usize, usize)> = Vec::new();
        for (number, (input, shape)) in self.inputs.iter().zip(shapes).enumerate() {
            let hidden = shape.len().checked_sub(input.letters.len()).filter(|&n| n == 0 || input.ellipsis.is_some());
            let hidden = hidden
                .ok_or_else(|| refuse(format!("`{}` does not fit operand {number}, of shape {shape:?}", input.text)))?;
            let labels = input.labels(hidden);
            for (&label, &len) in labels.iter().zip(*shape) {
                let clashes = |&&(own, first, other): &&(Label, usize, usize)| {
                    own == label && other != len && (first == number || other != 1 && len != 1)
                };
                if let Some(&(_, first, other)) = met.iter().find(clashes) {
                    return Err(refuse(format!(
                        "{} has length {other} in operand {first}, of shape {:?}, but {len} in operand {number}, of shape {shape:?}",
                        describe(label),
                        shapes[first],
                    )));
                }
                met.push((label, number, len));
            }
            all.push(labels);
            most_hidden = most_hidden.max(hidden);
        }
        if most_hidden > 0 && self.output.ellipsis.is_none() {
            return Err(refuse(format!(
                "the result needs a `...` for the {most_hidden} axes that the operands' stands for"
            )));
        }
        Ok((all, self.output.labels(most_hidden)))
    }
}
