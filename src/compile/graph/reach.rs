//! Which vertices of a small directed graph reach which.

/// The transitive closure of a graph.
pub(super) struct Reach(Vec<Vec<bool>>);

impl Reach {
    /// `successors` lists the vertices that each vertex has an edge to.
    pub fn new(successors: &[Vec<usize>]) -> Self {
        Self(
            (0..successors.len())
                .map(|start| reached(successors, &successors[start]))
                .collect(),
        )
    }

    /// Whether a path of one edge or more leads from `from` to `to`.
    pub fn leads(&self, from: usize, to: usize) -> bool {
        self.0[from][to]
    }

    /// The sets of vertices that reach each other. Each comes before all that it leads to.
    pub fn components(&self) -> Vec<Vec<usize>> {
        let vertices = 0..self.0.len();
        let with = |vertex: usize| -> Vec<_> {
            let is_mutual = |&other: &usize| {
                other == vertex || (self.leads(vertex, other) && self.leads(other, vertex))
            };
            vertices.clone().filter(is_mutual).collect()
        };
        let mut components: Vec<_> = vertices
            .clone()
            .map(with)
            .enumerate()
            .filter_map(|(vertex, component)| (component[0] == vertex).then_some(component))
            .collect();
        // A component reaches all that its successors do, and itself besides.
        components.sort_by_cached_key(|component| {
            let is_beyond =
                |&other: &usize| other != component[0] && self.leads(component[0], other);
            std::cmp::Reverse(vertices.clone().filter(is_beyond).count())
        });
        components
    }
}

/// For each vertex, whether it is one of `starts` or can be reached from one.
pub(super) fn reached(successors: &[Vec<usize>], starts: &[usize]) -> Vec<bool> {
    let mut reached = vec![false; successors.len()];
    let mut pending = starts.to_vec();
    while let Some(vertex) = pending.pop() {
        if !std::mem::replace(&mut reached[vertex], true) {
            pending.extend(&successors[vertex]);
        }
    }
    reached
}
