use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Outcome, accelscope};
use crate::{Samples, text};

const FOLDER: &str = "integration-tests/fixtures/release";

/// The stored reports, each with the arguments that wrote it.
fn reports() -> Vec<(String, String)> {
    let list = text(&format!("{FOLDER}/reports.txt"));
    let rows = list.lines().map(|line| line.split_once(' ').unwrap());
    rows.map(|(file, arguments)| (format!("{FOLDER}/{file}"), arguments.to_owned())).collect()
}

/// Every key's path, and the path with its type wherever it has a value.
fn keys(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    found.insert(path.to_owned());
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| keys(value, &format!("{path}.{key}"), found))
        }
        Value::Array(items) => items.iter().for_each(|item| keys(item, &format!("{path}[]"), found)),
        Value::Null => {}
        Value::Bool(_) => _ = found.insert(format!("{path}: boolean")),
        Value::Number(_) => _ = found.insert(format!("{path}: number")),
        Value::String(_) => _ = found.insert(format!("{path}: text")),
    }
}

#[test]
fn every_released_flag_and_value_is_accepted() {
    // Arguments are checked in order, so help is reached only past those that are known.
    let status = |line: &str| Outcome::of(accelscope().args(line.split(' ')).arg("--help")).status;
    assert_eq!([status("report --formats=json"), status("report --format=yaml")], [Some(2); 2]);
    let list = text(&format!("{FOLDER}/flags.txt"));
    let refused: Vec<_> = list.lines().filter(|line| status(line) != Some(0)).collect();
    assert_eq!(refused, [""; 0]);
}

#[test]
fn every_released_json_key_is_written_with_its_type() {
    let samples = Samples::new();
    for (file, arguments) in reports() {
        let (mut released, mut today) = (BTreeSet::new(), BTreeSet::new());
        keys(&serde_json::from_str(&text(&file)).unwrap(), "", &mut released);
        keys(&samples.run(&format!("{arguments} --format json")).json(), "", &mut today);
        assert_eq!(Vec::from_iter(released.difference(&today)), [""; 0], "{file}");
    }
}

#[test]
fn a_released_report_is_still_a_baseline() {
    let samples = Samples::new();
    let baselines = reports().into_iter().filter(|(_, arguments)| arguments.starts_with("report "));
    for (file, arguments) in baselines {
        samples.run(&format!("{arguments} --format json -o today.json")).text();
        std::fs::write(samples.0.path().join("released.json"), text(&file)).unwrap();
        let diff = samples.run("diff released.json today.json --format json").json();
        let rows =
            ["kernels", "transfers", "layers", "api", "occupancy"].map(|list| diff[list].as_array().unwrap());
        let changes: BTreeSet<_> =
            rows.into_iter().flatten().map(|row| row["change"].as_str().unwrap()).collect();
        assert_eq!(changes, BTreeSet::from(["unchanged"]), "{file}");
    }
}
