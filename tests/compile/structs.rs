//! The Rust structs that the build step writes.

use std::mem::offset_of;

use fanout::compile::Compiler;

use crate::Folder;

// A copy of the build step's output, so that the Rust compiler judges it too.
include!("fixtures/layouts.comp.rs");

fn structs_of(test: &str, text: &str) -> String {
    let folder = Folder::new(test);
    folder.write("in/a.comp", text);
    Compiler::new()
        .build_into(folder.0.join("in"), &folder.0)
        .unwrap();
    std::fs::read_to_string(folder.0.join("fanout/a.comp.rs")).unwrap()
}

#[test]
fn the_build_step_writes_the_structs_that_are_tested_here() {
    let written = structs_of("structs", include_str!("fixtures/layouts.comp"));
    let expected = include_str!("fixtures/layouts.comp.rs");
    assert!(written.lines().eq(expected.lines()), "{written}");
}

#[test]
fn buffer_elements_follow_std430() {
    assert_eq!(
        [
            offset_of!(Body, mass),
            offset_of!(Body, velocity),
            size_of::<Body>()
        ],
        [12, 16, 32]
    );
    assert_eq!(
        [
            offset_of!(Pair, first),
            offset_of!(Pair, turn),
            offset_of!(Pair, corners),
            size_of::<Pair>()
        ],
        [16, 48, 96, 128]
    );
    // What comes before a runtime array reaches to its first element.
    assert_eq!(size_of::<Pairs>(), 16);
}

#[test]
fn a_struct_with_two_layouts_gets_two_types() {
    assert_eq!([size_of::<Tag>(), size_of::<Tag_16>()], [4, 16]);
    assert_eq!([offset_of!(Scene, spare), size_of::<Scene>()], [32, 64]);
}

#[test]
fn rust_keywords_and_references_become_fields() {
    let pair = Pair {
        self_: 7,
        first: Body::default(),
        ..Pair::default()
    };
    assert_eq!(bytemuck::cast_slice::<_, u32>(&[pair])[..2], [7, 0]);
    assert_eq!(bytemuck::cast::<_, u32>(Tag { r#type: 3 }), 3);
    let push = Push {
        heap: u64::MAX,
        isOn: 1,
        ..Push::default()
    };
    assert_eq!(
        bytemuck::cast::<_, [u32; 4]>(push),
        [u32::MAX, u32::MAX, 1, 0]
    );
}

#[test]
fn a_graph_gives_its_records_and_constants_and_nothing_of_the_librarys() {
    let written = structs_of(
        "graph structs",
        "#include <fanout/graph.glsl>
        #include <fanout/append.glsl>
        struct Ray { vec3 direction; };
        struct Look { float gloss; };
        buffer FanoutOfMine { uint total; };
        FANOUT_APPEND_BUFFER(vec2, hits)
        #pragma node Trace thread entry constants(Look)
        void Trace(Ray ray, Look look) { hits_append(ray.direction.xy * look.gloss); total = 1; }",
    );
    let titles: Vec<_> = written
        .lines()
        .filter_map(|line| line.strip_prefix("/// GLSL's "))
        .collect();
    assert_eq!(
        titles,
        [
            "`Ray`, in 16 bytes.",
            "`Look`, in 4 bytes.",
            "`FanoutOfMine`, in 4 bytes."
        ]
    );
}
