//! What `device_code` keeps and drops, and that no text makes it panic or crawl.

mod hostile;
mod preprocessing;
mod selecting;
mod shapes;

use cuda_source::tokens;
use cuda_source::{DeviceCode, Target, device_code};

fn try_skip(source: &str, headers: &[(&str, &str)], options: &[&str]) -> Result<DeviceCode, String> {
    let headers: Vec<_> = headers.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    let options: Vec<_> = options.iter().chain(&["-arch=sm_80"]).map(|&option| option.into()).collect();
    device_code(
        source,
        &Target { name: "test.cu", options: &options, headers: &headers, required: &[], version: 13_000 },
    )
}

fn skip(source: &str) -> DeviceCode {
    try_skip(source, &[], &[]).unwrap()
}

/// The tokens that are left of the source itself, with a space between each two.
fn kept(code: &DeviceCode) -> String {
    let (_prelude, source) = code.source.split_once("#line 1 \"test.cu\"").unwrap();
    tokens::code(source).iter().map(|token| token.text).collect::<Vec<_>>().join(" ")
}
