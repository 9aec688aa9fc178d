//! The build step: what it writes, and when it compiles again.

use std::fs;

use fanout::compile::{BuildReport, CompileError, Compiler};
use fanout::shader::{Shader, ShaderError};

use crate::{Folder, workgroup_size};

const SIZED: &str = "#include \"size.glsl\"\n#pragma kernel K size(SIZE)\nvoid K() {}";

fn build(compiler: &Compiler, folder: &Folder) -> Result<BuildReport, CompileError> {
    compiler.build_into(folder.0.join("shaders"), folder.0.join("out"))
}

fn built_width(folder: &Folder, name: &str) -> u32 {
    let bytes = fs::read(folder.0.join(format!("out/fanout/{name}.shader"))).unwrap();
    // SAFETY: the build step wrote the file.
    let shader = unsafe { Shader::from_embedded(name, &bytes) }.unwrap();
    assert_eq!(shader.name(), name);
    workgroup_size(shader.entries()[0].interface())[0]
}

#[test]
fn a_shader_is_compiled_again_exactly_when_something_that_it_uses_changes() {
    let folder = Folder::new("rebuild");
    folder.write("shaders/deep/sized.comp", SIZED);
    folder.write("shaders/plain.comp", "void main() {}");
    folder.write("shaders/size.glsl", "#include <far.glsl>");
    let far = folder.write("elsewhere/far.glsl", "#define SIZE 2");
    let compiler = Compiler::new().include_folder(folder.0.join("elsewhere"));
    let compiled = |compiler: &Compiler| {
        let report = build(compiler, &folder).unwrap();
        assert!(report.inputs.contains(&folder.0.join("shaders")));
        (
            report.compiled.join(" "),
            built_width(&folder, "deep/sized.comp"),
        )
    };

    assert_eq!(
        compiled(&compiler),
        ("deep/sized.comp plain.comp".into(), 2)
    );
    assert_eq!(compiled(&compiler), (String::new(), 2));
    assert!(build(&compiler, &folder).unwrap().inputs.contains(&far));

    fs::write(&far, "#define SIZE 3").unwrap();
    assert_eq!(compiled(&compiler), ("deep/sized.comp".into(), 3));

    // A new file that hides the one that was included is a change too.
    folder.write(
        "shaders/deep/size.glsl",
        "#ifndef SIZE\n#define SIZE 4\n#endif",
    );
    assert_eq!(compiled(&compiler), ("deep/sized.comp".into(), 4));

    assert_eq!(
        compiled(&compiler.define("SIZE", 5)),
        ("deep/sized.comp plain.comp".into(), 5)
    );
}

#[test]
fn a_mistake_fails_every_build_until_it_is_fixed() {
    let folder = Folder::new("mistake");
    folder.write("shaders/a.comp", "void main() {}");
    folder.write("shaders/b.comp", "void main() {}");
    build(&Compiler::new(), &folder).unwrap();
    let path = folder.write("shaders/b.comp", "\nvoid main() { oops; }");
    for _ in 0..2 {
        let error = build(&Compiler::new(), &folder).unwrap_err().to_string();
        assert_eq!(
            error,
            format!("{}:2: 'oops' : undeclared identifier", path.display())
        );
    }
    folder.write("shaders/b.comp", "\nvoid main() {}");
    assert_eq!(
        build(&Compiler::new(), &folder).unwrap().compiled,
        ["b.comp"]
    );
}

#[test]
fn the_output_of_a_removed_shader_goes_too() {
    let folder = Folder::new("removed");
    let source = folder.write("shaders/a.comp", "void main() {}");
    build(&Compiler::new(), &folder).unwrap();
    let output = folder.0.join("out/fanout/a.comp.shader");
    assert!(output.exists());
    fs::remove_file(source).unwrap();
    build(&Compiler::new(), &folder).unwrap();
    assert!(!output.exists());
}

#[test]
fn editors_files_and_link_circles_are_passed_over() {
    let folder = Folder::new("clutter");
    folder.write(
        "shaders/a.comp",
        "#extension GL_EXT_none : warn\nvoid main() {}",
    );
    folder.write("shaders/._a.comp", [0, 5, 22, 7]);
    folder.write("shaders/a.comp~", "oops");
    #[cfg(unix)]
    std::os::unix::fs::symlink(".", folder.0.join("shaders/again")).unwrap();
    let report = build(&Compiler::new(), &folder).unwrap();
    assert_eq!(report.compiled, ["a.comp"]);
    assert!(report.warnings[0].message.contains("GL_EXT_none"));
}

#[test]
fn a_warning_about_code_that_kernels_share_is_given_once() {
    let folder = Folder::new("warnings");
    folder.write(
        "shaders/a.comp",
        "#extension GL_EXT_none : warn
        #extension GL_EXT_other : warn
        #pragma kernel A
        #pragma kernel B
        void A() {}
        void B() {}",
    );
    let report = build(&Compiler::new(), &folder).unwrap();
    let lines = Vec::from_iter(report.warnings.iter().map(|warning| warning.line));
    assert_eq!(lines, [Some(1), Some(2)]);
}

#[test]
fn a_missing_folder_is_named() {
    let error = build(&Compiler::new(), &Folder::new("missing")).unwrap_err();
    assert!(
        matches!(&error, CompileError::Read { path, .. } if path.ends_with("shaders")),
        "{error}"
    );
}

#[test]
fn the_output_of_another_version_is_refused() {
    // SAFETY: it is refused, so no pipeline is made from it.
    let error = unsafe { Shader::from_embedded("a.comp", b"\x050.0.1 and so on") }.unwrap_err();
    assert!(matches!(error, ShaderError::OtherVersion { .. }));
}
