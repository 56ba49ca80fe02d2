//! Holding arguments against a kernel's parameters.

use super::list::Argument;
use crate::c_type::CType;
use crate::{Error, Result};

/// As much as can be known about a kernel's parameters.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Signature {
    Types(Vec<CType>),
    /// For code that we did not compile.
    Sizes(Vec<usize>),
    /// For such code on a driver older than 12.4.
    Unknown,
}

impl Signature {
    #[inline]
    pub(super) fn check(&self, kernel: &str, arguments: &[Argument], address: impl Fn(&Argument) -> u64) -> Result<()> {
        let is_exact = |(&wanted, given): (&CType, &Argument)| {
            wanted == given.c_type && (!wanted.pointer || address(given).is_multiple_of(16))
        };
        match self {
            Self::Types(types) if types.len() == arguments.len() && types.iter().zip(arguments).all(is_exact) => Ok(()),
            _ => self.check_closely(kernel, arguments, address),
        }
    }

    #[inline(never)]
    fn check_closely(&self, kernel: &str, arguments: &[Argument], address: impl Fn(&Argument) -> u64) -> Result<()> {
        let count = match self {
            Self::Types(types) => types.len(),
            Self::Sizes(sizes) => sizes.len(),
            Self::Unknown => return Ok(()),
        };
        for (index, argument) in arguments.iter().enumerate().take(count) {
            let fits = match self {
                Self::Types(types) => {
                    let wanted = types[index];
                    if wanted.pointer
                        && wanted.accepts(argument.c_type)
                        && !address(argument).is_multiple_of(wanted.alignment())
                    {
                        let problem = format!("is not aligned to {} bytes", wanted.alignment());
                        return Err(self.mismatch(kernel, index, &format!("{argument} {problem}")));
                    }
                    wanted.accepts(argument.c_type)
                }
                Self::Sizes(sizes) => sizes[index] == argument.c_type.passed_size(),
                Self::Unknown => true,
            };
            if !fits && count == arguments.len() {
                return Err(self.mismatch(kernel, index, &format!("got {argument}")));
            }
        }
        if count == arguments.len() { Ok(()) } else { Err(self.miscount(kernel, count, arguments)) }
    }

    fn parameter(&self, index: usize) -> String {
        match self {
            Self::Types(types) => format!("`{}`", types[index]),
            Self::Sizes(sizes) => format!("of {} bytes", sizes[index]),
            Self::Unknown => "unknown".into(),
        }
    }

    #[cold]
    fn mismatch(&self, kernel: &str, index: usize, problem: &str) -> Error {
        let (position, parameter) = (index + 1, self.parameter(index));
        Error::argument(format!("kernel `{kernel}`, argument {position}: the parameter is {parameter}, but {problem}"))
    }

    #[cold]
    fn miscount(&self, kernel: &str, count: usize, arguments: &[Argument]) -> Error {
        let detail = match arguments.get(count) {
            Some(extra) => format!("argument {}, {extra}, has no parameter", count + 1),
            None => format!("argument {}, {}, is missing", arguments.len() + 1, self.parameter(arguments.len())),
        };
        Error::argument(format!("kernel `{kernel}` takes {count} arguments but got {}: {detail}", arguments.len()))
    }
}
