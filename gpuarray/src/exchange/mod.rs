//! Exchange with files and other libraries.
