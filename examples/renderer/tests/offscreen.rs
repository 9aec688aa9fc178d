//! Runs the renderer with no window.

#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

#[path = "../../tests/support/mod.rs"]
mod support;

use support::Example;

const SYNCHRONIZATION: &str = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT";

/// The renderer makes its own instance, so the loader adds the layer, which writes to standard output.
fn renderer() -> Example {
    let example = Example::new(env!("CARGO_BIN_EXE_renderer"));
    if std::env::var_os("FANOUT_TEST_VALIDATION").is_some_and(|value| value == "0") {
        return example;
    }
    example
        .with_variable("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .with_variable("VK_LAYER_ENABLES", SYNCHRONIZATION)
}

#[test]
fn rockets_burst_into_sparks_that_light_part_of_a_dark_sky() {
    let example = renderer();
    let printed = example.prints(&[
        "--out", "sky.png", "--frames", "55", "--width", "160", "--height", "90",
    ]);
    assert!(
        printed.starts_with("55 frames on ") && !printed.contains("Validation"),
        "{printed}"
    );

    // A rocket goes up every 0.28 s and bursts 1.3 s later.
    let launches = |node| {
        printed
            .lines()
            .find_map(|line| line.trim().strip_prefix(node)?.split_whitespace().next())
    };
    assert_eq!(
        (launches("Launch"), launches("Burst")),
        (Some("7"), Some("2")),
        "{printed}"
    );

    let pixels = example.pixels("sky.png");
    let lit = pixels
        .iter()
        .filter(|pixel| pixel[..3].iter().any(|&channel| channel > 160))
        .count();
    assert!(
        pixels.len() == 160 * 90 && (50..pixels.len() / 4).contains(&lit),
        "{lit} pixels are lit"
    );
}

#[test]
fn a_file_that_cannot_be_written_is_named() {
    renderer().refuses(
        &[
            "--out",
            "missing/sky.png",
            "--frames",
            "1",
            "--width",
            "8",
            "--height",
            "8",
        ],
        "missing/sky.png",
    );
}
