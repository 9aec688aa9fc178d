//! Numbers that the host and the GLSL must agree on, written once in the GLSL.

/// The decimal number after `name = ` in `glsl`, read while the crate compiles.
///
/// A name that is missing, or is not followed by a number, fails the build.
pub(crate) const fn glsl_constant(glsl: &str, name: &str) -> u32 {
    let (text, name) = (glsl.as_bytes(), name.as_bytes());
    let mut start = 1;
    while !(text[start - 1] == b' '
        && holds_at(text, start, name)
        && holds_at(text, start + name.len(), b" = "))
    {
        start += 1;
    }
    let (mut position, mut value) = (start + name.len() + " = ".len(), 0);
    assert!(text[position].is_ascii_digit());
    while text[position].is_ascii_digit() {
        value = value * 10 + (text[position] - b'0') as u32;
        position += 1;
    }
    assert!(matches!(text[position], b';' | b'u'));
    value
}

const fn holds_at(text: &[u8], start: usize, part: &[u8]) -> bool {
    let mut matched = 0;
    while matched < part.len() && text[start + matched] == part[matched] {
        matched += 1;
    }
    matched == part.len()
}
