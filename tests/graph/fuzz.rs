//! Damaged source either compiles to a graph that can be planned, or gives an error that points into it.

use fanout::gpu::Capabilities;
use fanout::graph::Graph;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Uses every pragma and call. Each word stands alone, so that it can be changed alone.
const GRAPH: &str = "#include <fanout/graph.glsl>
struct Work { uvec2 grid ; uint total ; } ;
uint calls = 1 , steps [ 2 ] ; shared uint scratch ;
uint next ( ) { return calls ++ ; }
#pragma gauge Width capacity ( 8 ) warn ( 50 )
#pragma node Root thread entry recursion ( 3 ) warn ( 2 ) constants ( uint )
#pragma output Root -> Root , All max ( 2 )
void Root ( uint value , uint offset ) { fanout_send ( Root , next ( ) ) ; if ( fanout_has_member ( All , 1 ) ) fanout_send ( All , 1 , Work ( uvec2 ( offset ) , 0 ) ) ; }
#pragma node Wide broadcasting array ( All [ 4 ] ) members ( 1 , 2 to 3 ) size ( 2 , 2 ) grid ( grid ) max_grid ( 4 , 4 ) writable
#pragma output Wide -> Batched max ( 4 ) ordered
void Wide ( Work work ) { fanout_record ( ) . total = fanout_ask_group ( Batched , 2 ) ; if ( fanout_last_group ( ) ) fanout_send ( Batched , 1u ) ; }
#pragma node Batched coalescing size ( 4 ) batch ( 4 ) record ( uint )
void Batched ( uint count ) { scratch = fanout_record ( 0 ) ; barrier ( ) ; }
#pragma node Twin thread shares ( Batched )
void Twin ( uint value ) { fanout_report ( Width , value ) ; }
";

const STRANGERS: &[&str] = &[
    "0",
    "4096",
    "65536",
    "4294967295",
    "-1",
    "1.5",
    "\"",
    "\\",
    "#",
    "é",
    "/*",
    "//",
    "\n",
    "main",
    "void",
    "struct",
    "out",
    "layout",
    "fanout_send",
    "fanout_words",
    "gl_WorkGroupID",
    "#pragma",
    "#line",
];

#[derive(Clone, Debug)]
enum Damage {
    Remove(Index),
    Swap(Index, Index),
    /// Puts a copy of the second word in place of the first.
    Overwrite(Index, Index),
    Replace(Index, &'static str),
    /// Changes a number, which often leaves a valid graph at the edge of its limits.
    Renumber(Index, u32),
    CutOff(Index),
    RemoveLine(Index),
    RepeatLine(Index),
}

fn damage() -> impl Strategy<Value = Damage> {
    let place = any::<Index>;
    prop_oneof![
        2 => place().prop_map(Damage::Remove),
        2 => (place(), place()).prop_map(|(first, second)| Damage::Swap(first, second)),
        4 => (place(), place()).prop_map(|(target, source)| Damage::Overwrite(target, source)),
        3 => (place(), select(STRANGERS)).prop_map(|(target, word)| Damage::Replace(target, word)),
        1 => (place(), select(&[0, 1, 1024, 4096, 65_536, u32::MAX][..])).prop_map(|(target, number)| Damage::Renumber(target, number)),
        1 => place().prop_map(Damage::CutOff),
        1 => place().prop_map(Damage::RemoveLine),
        1 => place().prop_map(Damage::RepeatLine),
    ]
}

impl Damage {
    fn apply(&self, text: &str) -> String {
        let separator = if matches!(self, Self::RemoveLine(_) | Self::RepeatLine(_)) {
            "\n"
        } else {
            " "
        };
        let mut parts: Vec<_> = text.split(separator).map(str::to_owned).collect();
        let length = parts.len();
        match self {
            Self::Remove(part) | Self::RemoveLine(part) => drop(parts.remove(part.index(length))),
            Self::Swap(first, second) => parts.swap(first.index(length), second.index(length)),
            Self::Overwrite(target, source) => {
                parts[target.index(length)] = source.get(&parts).clone()
            }
            Self::Replace(target, word) => parts[target.index(length)] = (*word).to_owned(),
            Self::Renumber(from, number) => {
                let target = parts
                    .iter_mut()
                    .skip(from.index(length))
                    .find(|word| word.parse::<u32>().is_ok());
                target
                    .into_iter()
                    .for_each(|word| *word = number.to_string());
            }
            Self::CutOff(end) => parts.truncate(end.index(length)),
            Self::RepeatLine(line) => parts.insert(line.index(length), line.get(&parts).clone()),
        }
        parts.join(separator)
    }
}

fn check(text: &str) -> Result<(), TestCaseError> {
    match fanout::compile::source("damaged.comp", text) {
        // An error is as good as a size here: only a panic is not.
        Ok(shader) => drop(Graph::memory_needs(&Capabilities::FLOOR, &shader)),
        Err(error) => {
            let file = error
                .diagnostics()
                .first()
                .map(|diagnostic| diagnostic.file.as_str());
            prop_assert_eq!(file, Some("damaged.comp"), "{}\nin\n{}", error, text);
        }
    }
    Ok(())
}

fn try_damages(cases: u32) {
    fanout::compile::source("whole.comp", GRAPH).unwrap_or_else(|error| panic!("{error}"));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(4000),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    };
    let damages = prop::collection::vec(damage(), 1..=2);
    let outcome = TestRunner::new(config).run(&damages, |damages| {
        check(
            &damages
                .iter()
                .fold(GRAPH.to_owned(), |text, damage| damage.apply(&text)),
        )
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn damaged_graphs_compile_or_give_an_error_in_their_own_file() {
    try_damages(100);
}

#[test]
#[ignore = "long"]
fn many_damaged_graphs_compile_or_give_an_error_in_their_own_file() {
    try_damages(2000);
}
