//! Linking device code at run time.
