//! What the examples share.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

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

/// Writes sRGB pixels of four bytes each (red, green, blue, alpha), top row first.
///
/// # Errors
///
/// The pixels do not fill the size, or the file cannot be written.
pub fn write_png<T: bytemuck::Pod>(path: &Path, width: u32, height: u32, pixels: &[T]) -> Outcome {
    let write = || -> Outcome {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width, height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(bytemuck::cast_slice(pixels))?;
        writer.finish()?;
        Ok(std::fs::write(path, bytes)?)
    };
    write().map_err(|error| format!("cannot write `{}`: {error}", path.display()).into())
}
