//! The build step: compiles a folder of shaders, skipping those whose inputs have not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::sources::{Inputs, Origin, fingerprint};
use super::unit::Unit;
use super::{CompileError, Compiler, Diagnostic, Result, structs};
use crate::shader::VERSION;

/// What each shader of a folder was last compiled from: the compiler's fingerprint, and the text.
type Manifest = BTreeMap<String, (u64, Inputs)>;

/// What a build did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct BuildReport {
    /// The shaders that were compiled, by their paths inside the folder. The rest were up to date.
    pub compiled: Vec<String>,
    /// The files and folders in which a change calls for another build.
    pub inputs: BTreeSet<PathBuf>,
    /// The compiler's warnings about the shaders that were compiled.
    pub warnings: Vec<Diagnostic>,
}

impl Compiler {
    /// Compiles every `.comp` file under `folder`, from a build script, for
    /// [`include_shader!`](crate::include_shader) to embed. `folder` is searched for includes too.
    ///
    /// Cargo runs the script again when a shader or anything it includes changes. A mistake fails
    /// the build with its file and line.
    pub fn build(&self, folder: impl AsRef<Path>) {
        let tell_cargo = |instruction: &str, text: &dyn std::fmt::Display| {
            for line in text.to_string().lines() {
                println!("cargo::{instruction}={line}");
            }
        };
        let Some(out_dir) = env::var_os("OUT_DIR") else {
            return tell_cargo(
                "error",
                &"OUT_DIR is not set: call `build` from a build script",
            );
        };
        match self.build_into(folder, out_dir) {
            Ok(report) => {
                for input in &report.inputs {
                    tell_cargo("rerun-if-changed", &input.display());
                }
                for warning in &report.warnings {
                    tell_cargo("warning", warning);
                }
            }
            Err(error) => tell_cargo("error", &error),
        }
    }

    /// Does the work of [`build`](Self::build) and prints nothing. `out_dir` stands for `OUT_DIR`.
    ///
    /// # Errors
    ///
    /// A shader does not compile, or a file cannot be read or written.
    pub fn build_into(
        &self,
        folder: impl AsRef<Path>,
        out_dir: impl AsRef<Path>,
    ) -> Result<BuildReport> {
        let (folder, out_dir) = (folder.as_ref(), out_dir.as_ref().join("fanout"));
        let compiler = self.clone().include_folder(folder);
        let compiler_fingerprint = compiler.fingerprint();
        let outputs_of =
            |name: &str| ["shader", "rs"].map(|kind| out_dir.join(format!("{name}.{kind}")));
        let names = files_under(folder, "comp")?;

        let manifest_path = out_dir.join(format!("{:016x}.manifest", fingerprint(&folder)));
        let manifest = fs::read(&manifest_path).unwrap_or_default();
        let mut manifest: Manifest = postcard::from_bytes(&manifest).unwrap_or_default();
        // `include_shader!` must not find a shader whose source is gone.
        for (name, _) in manifest.iter().filter(|(name, _)| !names.contains(*name)) {
            // A file that is already gone is as good as removed.
            let _ = outputs_of(name).map(fs::remove_file);
        }
        manifest.retain(|name, _| names.contains(name));

        let mut report = BuildReport::default();
        let outcome = names.iter().try_for_each(|name| {
            let is_fresh = manifest.get(name).is_some_and(|(built_by, inputs)| {
                Some(*built_by) == compiler_fingerprint
                    && compiler.is_unchanged(inputs)
                    && outputs_of(name).iter().all(|path| path.is_file())
            });
            if !is_fresh {
                let unit = Unit::from_file(&compiler, name, &folder.join(name))?;
                let shader = unit.compile()?;
                let [shader_path, structs_path] = outputs_of(name);
                save(&shader_path, encode(&(VERSION, &shader)))?;
                save(&structs_path, Ok(structs::generate(&shader).into_bytes()))?;
                let (inputs, warnings) = unit.into_inputs_and_warnings();
                manifest.insert(name.clone(), (compiler_fingerprint.unwrap_or(0), inputs));
                report.compiled.push(name.clone());
                report.warnings.extend(warnings);
            }
            Ok(())
        });
        // Saved after a mistake too, so that the shaders before it are not compiled again.
        outcome.and(save(&manifest_path, encode(&manifest)))?;

        let files = manifest
            .into_values()
            .flat_map(|(_, inputs)| inputs.into_keys());
        let files = files.filter_map(|origin| match origin {
            Origin::File(path) => Some(path),
            Origin::Memory(_) => None,
        });
        // Cargo would run the script on every build for a path that does not exist.
        report.inputs = files
            .chain(compiler.include_folders)
            .filter(|path| path.exists())
            .collect();
        Ok(report)
    }

    /// Changes with the options, and whenever the running program is rebuilt.
    fn fingerprint(&self) -> Option<u64> {
        let program = fs::metadata(env::current_exe().ok()?).ok()?;
        Some(fingerprint(&(
            self,
            program.len(),
            program.modified().ok()?,
        )))
    }

    fn is_unchanged(&self, inputs: &Inputs) -> bool {
        inputs
            .iter()
            .all(|(origin, before)| origin.fingerprint(self).is_ok_and(|now| now == *before))
    }
}

fn encode(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    postcard::to_vec(value).map_err(io::Error::other)
}

fn save(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, bytes?)
    };
    write().map_err(|cause| CompileError::Write {
        path: path.to_owned(),
        cause,
    })
}

/// The files under `folder` with this extension, as paths inside it that are joined by `/`. Hidden
/// files are left out, since editors and macOS keep files of their own under such names.
pub(crate) fn files_under(folder: &Path, extension: &str) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    // Each folder comes with the real paths of those above it, so that links cannot lead in a circle.
    let mut pending = vec![(String::new(), Vec::new())];
    while let Some((prefix, mut above)) = pending.pop() {
        let path: PathBuf = folder.join(&prefix).components().collect();
        let unreadable = |cause| CompileError::Read {
            path: path.clone(),
            cause,
        };
        let real_path = path.canonicalize().map_err(unreadable)?;
        if above.contains(&real_path) {
            continue;
        }
        above.push(real_path);
        for entry in fs::read_dir(&path).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') {
                continue;
            }
            if entry.path().is_dir() {
                pending.push((format!("{prefix}{name}/"), above.clone()));
            } else if entry
                .path()
                .extension()
                .is_some_and(|found| found.eq_ignore_ascii_case(extension))
            {
                names.insert(format!("{prefix}{name}"));
            }
        }
    }
    Ok(names)
}
