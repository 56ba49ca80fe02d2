//! Which architecture to compile for. Each is written `10 * major + minor`.

/// The systems on a chip. Their machine code runs on no other member of the major version, nor another's on them.
const EMBEDDED: [u32; 7] = [53, 62, 72, 87, 88, 101, 110];

/// A cubin where one of the `supported` loads, and else PTX, which the driver compiles. A cubin runs on later devices
/// of its major version.
pub(super) fn choose(supported: &[u32], device: u32, needs_ptx: bool) -> Option<String> {
    let is_usable = |known: &u32| *known == device || ((1..device).contains(known) && !EMBEDDED.contains(known));
    let best = supported.iter().copied().filter(is_usable).max()?;
    let loads = best == device || (best / 10 == device / 10 && !EMBEDDED.contains(&device));
    Some(format!("{}_{best}", if loads && !needs_ptx { "sm" } else { "compute" }))
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn a_cubin_where_one_can_load_and_else_ptx() {
        let cases = [(90, "sm_90"), (89, "sm_86"), (87, "sm_87"), (88, "compute_86"), (120, "compute_90")];
        for (device, expected) in cases {
            assert_eq!(choose(&[75, 80, 86, 87, 90], device, false).unwrap(), expected);
        }
        assert_eq!(choose(&[75, 80], 61, false), None);
        assert_eq!(choose(&[75, 80], 75, true).unwrap(), "compute_75");
    }

    #[test]
    fn no_card_gets_the_code_of_another_family() {
        let nvrtc_12_8 = [90, 100, 101, 120];
        for (device, expected) in [(103, "sm_100"), (101, "sm_101"), (110, "compute_100"), (121, "sm_120")] {
            assert_eq!(choose(&nvrtc_12_8, device, false).unwrap(), expected);
        }
    }
}
