//! Green contexts: a share of a device.
