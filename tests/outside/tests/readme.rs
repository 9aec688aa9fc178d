//! This crate is the README's first program, word for word.

use std::process::Command;

#[test]
fn the_readme_shows_this_crates_files_and_no_other_code() {
    let readme = include_str!("../../../README.md").replace('\r', "");
    let shown: Vec<_> = readme
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
        .filter(|(language, _)| !["sh", "toml", "text"].contains(language))
        .map(|(_, code)| code)
        .collect();
    let files = [
        include_str!("../build.rs"),
        include_str!("../shaders/sum.comp"),
        include_str!("../src/main.rs"),
    ];
    assert_eq!(shown, files.map(|file| file.replace('\r', "")));
}

#[test]
fn it_prints_the_sum_and_a_report() {
    let mut program = Command::new(env!("CARGO_BIN_EXE_outside"));
    if std::env::var_os("FANOUT_TEST_VALIDATION").is_none_or(|value| value != "0") {
        program.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    }
    let output = program.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    // The layer prints its messages among the program's own lines.
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.starts_with("sum: 499500\n"), "{printed}");
    assert!(printed.contains("1,999"), "{printed}");
    assert!(!printed.contains("Validation"), "{printed}");
}

#[test]
fn its_error_reads_as_a_sentence() {
    let output = Command::new(env!("CARGO_BIN_EXE_outside"))
        .env("FANOUT_DEVICE", "none such")
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.contains("Error: there is no Vulkan device `none such`"),
        "{message}"
    );
}
