//! The examples `hello` and `thread_ids`.
#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod support;

use support::Example;

#[test]
fn hello_writes_a_red_picture() {
    let hello = Example::new(env!("CARGO_BIN_EXE_hello"));
    assert!(hello.prints(&[]).contains("65536 red pixels"));
    assert!(hello.pixels("hello.png") == [[255, 0, 0, 255]; 256 * 256]);
    hello.refuses(&["--out", "missing/hello.png"], "missing/hello.png");
}

#[test]
fn a_closed_output_is_no_failure() {
    for program in [
        env!("CARGO_BIN_EXE_hello"),
        env!("CARGO_BIN_EXE_thread_ids"),
    ] {
        assert!(Example::new(program).succeeds_unread(&[]), "{program}");
    }
}

#[test]
fn thread_ids_prints_each_grid_under_its_name() {
    let printed = Example::new(env!("CARGO_BIN_EXE_thread_ids")).prints(&[]);
    let words = Vec::from_iter(printed.split_whitespace()).join(" ");
    for (name, grid) in [
        (
            "cell index",
            Vec::from_iter((0..24).map(|cell| format!("{cell} "))).concat(),
        ),
        ("gl_WorkGroupID.x", "0 0 1 1 2 2 ".repeat(4)),
        ("gl_WorkGroupID.y", "0 ".repeat(12) + &"1 ".repeat(12)),
        ("gl_LocalInvocationID.x", "0 1 ".repeat(12)),
        (
            "gl_LocalInvocationID.y",
            ("0 ".repeat(6) + &"1 ".repeat(6)).repeat(2),
        ),
        ("gl_GlobalInvocationID.x", "0 1 2 3 4 5 ".repeat(4)),
        (
            "gl_GlobalInvocationID.y",
            ["0 ", "1 ", "2 ", "3 "].map(|row| row.repeat(6)).concat(),
        ),
        (
            "gl_LocalInvocationIndex",
            "0 1 0 1 0 1 2 3 2 3 2 3 ".repeat(2),
        ),
    ] {
        assert!(
            words.contains(&format!("{name} {}", grid.trim_end())),
            "{name} in:\n{printed}"
        );
    }
}
