//! Open NVDLA's loadables and statistics records. All of them are synthetic.

use dla_etbl::nvdla::Nvdla;
use dla_etbl::{Error, Translator, loadable};

use crate::rules;
use crate::synthetic::{self, loadable_with, statistics};

#[test]
fn both_sizes_of_cube_give_the_same_shapes_and_an_unknown_one_none() {
    let current = loadable::read(&synthetic::loadable()).unwrap();
    let convolution = &current.tasks[0].operations[0];
    let shapes =
        [convolution.input, convolution.output, convolution.kernel].map(|shape| shape.unwrap().to_string());
    assert_eq!(shapes, ["48x32x3", "24x16x16", "3x5x3"]);
    for version in [[0, 10, 0], [0, 11, 0], [1, 3, 0]] {
        assert_eq!(loadable::read(&loadable_with(version, 28, 1, 1)).unwrap(), current);
    }
    let unknown = loadable::read(&loadable_with([0, 13, 0], 32, 1, 1)).unwrap();
    assert!(
        unknown.tasks[0].operations.iter().all(|operation| operation.input.or(operation.output).is_none())
    );
}

#[test]
fn damage_is_an_error_with_its_place_and_never_a_panic() {
    let whole = synthetic::loadable();
    for length in (0..whole.len() - 1).step_by(7) {
        assert!(matches!(loadable::read(&whole[..length]), Err(Error::Binary { .. })), "cut at {length}");
    }
    let refused = (0..whole.len()).filter(|&at| whole[at] != 0).filter(|&at| {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xa5;
        loadable::read(&damaged).is_err()
    });
    assert!(refused.count() > 100);

    let mut damaged = whole.clone();
    let op_type = whole.windows(4).position(|bytes| bytes == [9, 0, 0, 3]).unwrap() + 3;
    damaged[op_type] = 6;
    let message = loadable::read(&damaged).unwrap_err().to_string();
    assert_eq!(message, format!("byte {op_type}: operation 2 has type 6; expected 0 to 5"));
}

#[test]
fn runtime_is_microseconds_at_any_frequency_and_unfilled_fields_are_absent() {
    let nvdla = Nvdla::new(&loadable::read(&synthetic::loadable()).unwrap());
    for (mhz, stall_ns) in [(1152, "1000000"), (576, "2000000")] {
        let profile = nvdla.profile(&statistics(), mhz, 0).unwrap();
        let durations: Vec<_> =
            profile.layers.iter().map(|layer| layer.duration_ns.unwrap() / 1000).collect();
        assert_eq!(durations, [5000, 5400, 1200, 2500, 700, 400]);
        assert_eq!(profile.layers[0].details.get("data_read_stall_ns"), Some(stall_ns));
        assert!(profile.layers.iter().flat_map(|layer| layer.details.iter()).all(|(_, value)| value != "77"));
        assert_eq!((profile.summary().busy_ns, rules(&profile)), (None, vec!["fused-overlap"]));
    }
}

#[test]
fn slots_go_by_task_then_region_and_a_blank_one_has_no_time() {
    let nvdla = Nvdla::new(&loadable::read(&loadable_with([0, 12, 3], 32, 2, 2)).unwrap());
    assert_eq!(nvdla.buffer_sizes(), [528, 528]);
    let dump = [statistics(), vec![0; 2 * 264], statistics(), vec![0; 100]].concat();
    let profile = nvdla.profile_all(&dump, 1152).unwrap();
    let row =
        |at: usize| (&*profile.layers[at].name, profile.layers[at].task, profile.layers[at].duration_ns);
    assert_eq!(
        [row(8), row(20)],
        [("PDP 2 ROI 1", Some(0), None), ("PDP 2 ROI 1", Some(1), Some(1_200_000))]
    );
    assert!(!profile.complete && rules(&profile).contains(&"blank-records"));

    let failure = |dump: &[u8]| nvdla.profile_all(dump, 1152).unwrap_err().to_string();
    assert_eq!(
        failure(&dump[..1000]),
        "byte 1000: found 1000 bytes; expected 1056, for the loadable's 24 records"
    );
    assert!(failure(&[1; 1100]).starts_with("byte 1056: found 1100 bytes"));
}
