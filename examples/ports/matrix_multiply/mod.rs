pub(crate) mod safe;
#[rustfmt::skip]
pub(crate) mod sys;
