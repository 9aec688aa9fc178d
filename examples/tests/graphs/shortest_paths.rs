use std::collections::{BTreeMap, VecDeque};

use crate::support::{Example, random_numbers, real_data};

fn shortest_paths() -> Example {
    Example::new(env!("CARGO_BIN_EXE_shortest_paths"))
}

/// Checks the hop counts from vertex 0 against a breadth-first search.
#[track_caller]
fn check(edges: &[[u64; 2]], options: &[&str]) {
    let mut targets = BTreeMap::<u64, Vec<u64>>::new();
    for &[from, to] in edges {
        targets.entry(from).or_default().push(to);
    }
    let (mut distances, mut waiting) = (BTreeMap::from([(0, 0u64)]), VecDeque::from([(0, 0)]));
    while let Some((vertex, distance)) = waiting.pop_front() {
        for &target in targets.get(&vertex).into_iter().flatten() {
            distances.entry(target).or_insert_with(|| {
                waiting.push_back((target, distance + 1));
                distance + 1
            });
        }
    }
    let (farthest, sum) = (
        distances.values().max().unwrap(),
        distances.values().sum::<u64>(),
    );

    let list: String = edges
        .iter()
        .map(|[from, to]| format!("{from} {to}\n"))
        .collect();
    let printed = shortest_paths()
        .with_file("edges.txt", list)
        .prints(&[&["edges.txt", "--from", "0"], options].concat());
    assert_eq!(
        printed,
        format!(
            "reached {}, farthest {farthest}, sum {sum}\n",
            distances.len()
        )
    );
}

#[test]
fn a_random_graph_with_hubs_is_searched_exactly_in_any_memory() {
    let mut random = random_numbers(2);
    let edges: Vec<_> = (0..12_000)
        .map(|_| [random().powi(4), random()].map(|place| (place * 4000.0) as u64 * 1_000_000_007))
        .collect();
    check(&edges, &[]);
    check(&edges, &["--memory", "min"]);
}

#[test]
fn paths_longer_than_the_declared_recursion_are_followed_to_their_end() {
    let ladder: Vec<_> = (0..1200)
        .flat_map(|vertex| {
            [
                [vertex, vertex + 2],
                [vertex, vertex + 1],
                [vertex + 1, vertex],
            ]
        })
        .collect();
    check(&ladder, &[]);
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let saved =
        "\u{feff}1\t2\r\n# a comment\r\n\r\n  \"2\", \"3\",, # another\r\n3 3\r\n9 1\r\n1 2";
    let printed =
        shortest_paths()
            .with_file("edges.txt", saved)
            .prints(&["edges.txt", "--from", "1"]);
    assert_eq!(printed, "reached 3, farthest 2, sum 3\n");
}

#[test]
fn bad_input_gives_one_message_that_names_the_cause() {
    for (list, expected) in [
        (
            "1 2\n3\n",
            "edges.txt:2: expected an edge as two whole numbers",
        ),
        (
            "1 2 0.5\n",
            "edges.txt:1: expected an edge as two whole numbers",
        ),
        ("1 2\n#N/A 3\n", "edges.txt:2: expected an edge"),
        ("# nothing\n", "has no edges"),
        ("2 3\n", "has vertex 1"),
    ] {
        shortest_paths()
            .with_file("edges.txt", list)
            .refuses(&["edges.txt", "--from", "1"], expected);
    }
    shortest_paths().with_file("edges.txt", "1 2").refuses(
        &["edges.txt", "--from", "1", "--memory", "64"],
        "cannot run in 64 bytes",
    );
}

#[test]
#[ignore = "long"]
fn real_data_gives_the_known_hop_counts() {
    let votes = real_data("wiki-Vote.txt");
    for options in [&[][..], &["--memory", "min"]] {
        assert_eq!(
            shortest_paths().prints(&[&[&votes, "--from", "30"], options].concat()),
            "reached 2316, farthest 5, sum 6920\n"
        );
    }
    assert_eq!(
        shortest_paths().prints(&[&real_data("wing.txt"), "--from", "1"]),
        "reached 62032, farthest 90, sum 3727783\n"
    );
}
