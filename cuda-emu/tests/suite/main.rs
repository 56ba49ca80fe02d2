//! The emulator, tested through the tables that it fills.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each call passes live locals and kernels written beside it")]
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

#[macro_use]
mod support;

mod builtins;
mod capture;
mod compiling;
mod contexts;
mod faults;
mod hooks;
mod language;
mod memory;
mod processes;
mod streams;
mod textures;
