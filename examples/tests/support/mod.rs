//! Runs an example in a folder of its own, under the validation layer.

#![allow(
    dead_code,
    reason = "each test binary uses its own part of this module"
)]

use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Example {
    program: &'static str,
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Example {
    /// `program` is the binary's path, from `env!("CARGO_BIN_EXE_name")`.
    pub fn new(program: &'static str) -> Self {
        let setting =
            |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
        let variables = vec![
            ("FANOUT_VALIDATE", setting("FANOUT_TEST_VALIDATION", "1")),
            ("FANOUT_FLOOR", setting("FANOUT_TEST_FLOOR", "0")),
        ];
        Self {
            program,
            folder: TempDir::new().unwrap(),
            variables,
        }
    }

    pub fn with_file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// What it prints in a run that must succeed, with no complaint.
    #[track_caller]
    pub fn prints(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Checks that it fails with one message of one line, which holds `expected`.
    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], expected: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), message.lines().count()),
            (Some(1), 1),
            "{message}"
        );
        assert!(
            message.starts_with("error: ") && message.contains(expected),
            "{message}"
        );
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// The pixels of a PNG file, row by row.
    pub fn pixels(&self, name: &str) -> Vec<[u8; 4]> {
        let bytes = std::fs::read(self.folder.path().join(name)).unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(bytes))
            .read_info()
            .unwrap();
        let mut pixels = vec![[0; 4]; reader.output_buffer_size().unwrap() / 4];
        reader.next_frame(pixels.as_flattened_mut()).unwrap();
        pixels
    }

    /// Whether a run succeeds when nobody reads what it prints.
    pub fn succeeds_unread(&self, arguments: &[&str]) -> bool {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = self.command(arguments).stdout(writer).status();
        status.unwrap().success()
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command
            .args(arguments)
            .envs(self.variables.clone())
            .current_dir(&self.folder);
        command
    }
}

/// The path of a file in the folder that `FANOUT_DATA` names.
pub fn real_data(name: &str) -> String {
    let folder =
        std::env::var_os("FANOUT_DATA").expect("FANOUT_DATA names the folder of real data");
    PathBuf::from(folder)
        .join(name)
        .canonicalize()
        .unwrap()
        .display()
        .to_string()
}

/// Repeatable numbers from 0 to 1.
pub fn random_numbers(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed;
    move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as f64 / 2f64.powi(32)
    }
}
