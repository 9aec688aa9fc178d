//! Ways to look at a [`Report`](super::Report): as text, as a picture and as a timeline.

mod dot;
mod text;
#[cfg(feature = "serde")]
mod trace;

/// Bytes in the largest unit that leaves a whole part.
fn size_text(bytes: u64) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes >> shift > 0)
    {
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => format!("{bytes} bytes"),
    }
}

/// A count with its noun.
fn count_text(count: u64, one: &str, many: &str) -> String {
    format!(
        "{} {}",
        crate::stats::text::grouped(count),
        if count == 1 { one } else { many }
    )
}
