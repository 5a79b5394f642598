//! Numbers and lists as they appear in sentences.

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        None => String::new(),
        Some((last, [])) => (*last).to_owned(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// `1 wave`, `2 waves`.
pub(crate) fn count(n: u64, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A number with at most two decimals and no trailing zeros.
pub(crate) fn decimal(value: f64) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}

/// `1 wave`, `7.5 waves`.
pub(crate) fn waves(mean: f64) -> String {
    format!("{} wave{}", decimal(mean), if mean == 1.0 { "" } else { "s" })
}
