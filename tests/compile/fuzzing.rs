//! Seeded fuzzing: no input makes the pragma parser or the loader panic or hang.

use fanout::compile::{self, CompileError};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{shader, spirv};

/// Runs `attempt`, which says whether its input was accepted, and checks that both answers came up.
fn fuzz<S: Strategy>(cases: u32, inputs: S, attempt: impl Fn(S::Value) -> bool) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let accepted = std::cell::Cell::new(0);
    let count = |input| {
        accepted.set(accepted.get() + u32::from(attempt(input)));
        Ok(())
    };
    TestRunner::new(config).run(&inputs, count).unwrap();
    assert!(
        (1..cases).contains(&accepted.get()),
        "{accepted:?} of {cases} were accepted"
    );
}

const PRAGMAS: &[&str] = &[
    "#pragma kernel K size ( N * 2 , 1 ) define ( A = ( 1 , 2 ) ) function ( K )",
    "#pragma node S [ N ] broadcasting entry members ( 1 , 2 to 3 ) size ( 2 ) grid ( record ) max_grid ( 9 ) \n #pragma gauge G capacity ( 8 ) warn ( 50 )",
    "#pragma node S thread entry recursion ( N ) \n #pragma output S -> S max ( F ( 2 ) )",
];

const PIECES: &[&str] = &[
    "",
    "",
    " ",
    "(",
    ")",
    "[",
    "]",
    ",",
    "=",
    "->",
    "-",
    "<<",
    "/",
    "%",
    "\"",
    "'",
    "\\",
    "\\\n",
    "\n",
    "\r",
    "#",
    "##",
    "/*",
    "*/",
    "//",
    "0",
    "1",
    "08",
    "0x",
    "1.5",
    "4294967295",
    "99999999999",
    "N",
    "F",
    "K",
    "S",
    "size",
    "define",
    "function",
    "max",
    "broadcasting",
    "grid",
    "é",
    "\u{feff}",
    "\"\\xff\"",
    "\n#if 0\n",
    "\n#endif\n",
    "\n#pragma ",
    "\n#line 9 \"x\"\n",
    "\n#include ",
    "\n#version 450\n",
    "\n#error ",
    "\n#extension ",
    "fanout_pragma_start_9",
    "fanout_pragma_end",
];

fn fuzz_pragmas(cases: u32) {
    let edits = prop::collection::vec((any::<Index>(), select(PIECES), any::<bool>()), 1..5);
    fuzz(cases, (select(PRAGMAS), edits), |(pragma, edits)| {
        let mut words: Vec<_> = pragma.split(' ').collect();
        for (place, piece, replaces) in edits {
            let place = place.index(words.len());
            words.splice(place..place + usize::from(replaces), [piece]);
        }
        let text = format!(
            "#version 450\n#include <fanout/graph.glsl>\n#define N 4\n#define F(x) x\n{}\nvoid K() {{}}\nvoid S(uint record) {{}}",
            words.join(" ")
        );
        let result = compile::source("fuzz.comp", &text);
        assert!(
            matches!(result, Ok(_) | Err(CompileError::Source(_))),
            "{result:?}"
        );
        result.is_ok()
    });
}

fn fuzz_loader(cases: u32) {
    let text = include_str!("fixtures/layouts.comp").replace(
        "void main() {",
        "layout(local_size_x_id = 0) in;
        shared Body tile[gl_WorkGroupSize.x / 2 + 1];
        uniform sampler2D pictures[2][3];
        void main() { tile[0].mass = textureLod(pictures[0][1], vec2(0), 0).x;",
    );
    let whole = shader(&text).entries()[0].spirv().to_vec();
    // Small numbers are other ids and enumerants, which get much further than random words.
    let opcodes = (1..8u32, 0..90u32).prop_map(|(length, opcode)| length << 16 | opcode);
    let word = prop_oneof![4 => 0..whole[3], 1 => opcodes, 1 => any::<u32>(), 1 => Just(u32::MAX)];
    fuzz(
        cases,
        prop::collection::vec((any::<Index>(), word), 1..6),
        |edits| {
            let mut words = whole.clone();
            for (place, word) in edits {
                *place.get_mut(&mut words) = word;
            }
            let Ok(shader) = spirv::load(bytemuck::cast_slice(&words)) else {
                return false;
            };
            let interface = shader.entries()[0].interface();
            interface.shared_bytes.value(&|_| Some(u32::MAX));
            for block in interface
                .bindings
                .iter()
                .filter_map(|binding| binding.block())
            {
                assert!(
                    block
                        .members
                        .iter()
                        .all(|member| member.offset <= block.size())
                );
            }
            true
        },
    );
}

#[test]
fn damaged_pragmas_compile_or_give_a_diagnostic() {
    fuzz_pragmas(500);
}

#[test]
fn damaged_spirv_loads_or_gives_an_error() {
    fuzz_loader(1_000);
}

#[test]
#[ignore = "long"]
fn many_damaged_pragmas_compile_or_give_a_diagnostic() {
    fuzz_pragmas(20_000);
}

#[test]
#[ignore = "long"]
fn many_damaged_modules_load_or_give_an_error() {
    fuzz_loader(30_000);
}
