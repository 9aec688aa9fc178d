//! What the examples share.

pub mod text;
pub mod views;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use fanout::Headless;
use fanout::gpu::Capabilities;

/// The result of anything that an example does. A `String` converts to the error with `?` or `into`.
pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Runs an example, and turns its error into one message and a failing exit code.
pub fn run(example: impl FnOnce() -> Outcome) -> ExitCode {
    match example() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Prints a line as `println!` does, but goes on if nobody reads it, as after `| head`.
#[macro_export]
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), $($arguments)*);
    }};
}

/// The best device, as [`Headless::new`] gives it, with two switches that the tests use.
///
/// `FANOUT_VALIDATE=1` prints the validation layer's messages. `FANOUT_FLOOR=1` holds the device to the
/// least that fanout asks of any.
///
/// # Errors
///
/// There is no Vulkan device.
pub fn gpu() -> fanout::Result<Headless> {
    let mut builder = Headless::builder();
    if is_on("FANOUT_VALIDATE") {
        builder = builder.validation(|message| eprintln!("validation: {message}"));
    }
    if is_on("FANOUT_FLOOR") {
        builder = builder.lower(|capabilities| *capabilities = Capabilities::FLOOR);
    }
    builder.build()
}

/// Whether the environment variable of a switch is 1.
pub fn is_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}

/// Writes sRGB pixels of four bytes each (red, green, blue, alpha), top row first.
///
/// # Errors
///
/// The pixels do not fill the size, or the file cannot be written.
pub fn write_png<T: bytemuck::Pod>(path: &Path, width: u32, height: u32, pixels: &[T]) -> Outcome {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytemuck::cast_slice(pixels))?;
    writer.finish()?;
    write_file(path, bytes)
}

/// Writes a whole file.
///
/// # Errors
///
/// It cannot be written. The message names it.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Outcome {
    std::fs::write(path, contents)
        .map_err(|error| format!("cannot write `{}`: {error}", path.display()).into())
}
