//! Takes the name of a fused layer apart.

/// The source layers that `name` lists.
///
/// cuDLA and TensorRT join them with `+` or `||`. A DLA section is `{a,b,c}`, or
/// `{ForeignNode[first...last]}`, which names only its two ends.
pub(crate) fn source_layers(name: &str) -> Vec<&str> {
    let section = name.strip_prefix('{').and_then(|name| name.strip_suffix('}'));
    let foreign = section.and_then(|inner| inner.strip_prefix("ForeignNode[")?.strip_suffix(']'));
    match (foreign, section) {
        (Some(ends), _) => split_outside_brackets(ends, &["...", " + "]),
        (None, Some(list)) => split_outside_brackets(list, &[","]),
        (None, None) => split_outside_brackets(name, &["+", "||"]),
    }
}

/// The trimmed, non-empty pieces of `text`. Brackets stay whole, as in `PWN(a + b)`.
pub(crate) fn split_outside_brackets<'a>(text: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let bytes = text.as_bytes();
    let mut pieces = Vec::new();
    let (mut depth, mut start) = (0_usize, 0);
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ if depth > 0 || at < start || byte.is_ascii_alphanumeric() => {}
            _ => {
                if let Some(found) = separators.iter().find(|mark| bytes[at..].starts_with(mark.as_bytes())) {
                    pieces.push(text[start..at].trim());
                    start = at + found.len();
                }
            }
        }
    }
    pieces.push(text[start..].trim());
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

#[cfg(test)]
mod tests {
    use super::source_layers;

    #[test]
    fn splits_each_spelling() {
        assert_eq!(source_layers("Conv_1 + BN_2+Relu_3"), ["Conv_1", "BN_2", "Relu_3"]);
        assert_eq!(source_layers("a + b || c"), ["a", "b", "c"]);
        assert_eq!(source_layers("{a/1,b,c}"), ["a/1", "b", "c"]);
        assert_eq!(source_layers("{ForeignNode[a...b]}"), ["a", "b"]);
        assert_eq!(
            source_layers("{ForeignNode[(Unnamed Layer* 7) [Shuffle]]}"),
            ["(Unnamed Layer* 7) [Shuffle]"]
        );
        assert_eq!(source_layers("größe + PWN(a + b)"), ["größe", "PWN(a + b)"]);
        assert!(source_layers(" + ").is_empty());
    }
}
