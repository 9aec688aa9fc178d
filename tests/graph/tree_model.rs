//! The tree and chain workloads on the CPU.

/// A record: key, level, parent key and child number.
pub type Branch = [u32; 4];

pub const ROOT: Branch = [7, 0, 0, 0];

/// What a whole tree comes to.
pub struct Tree {
    pub records_by_level: Vec<u32>,
    pub checksum: u32,
}

impl Tree {
    pub fn grow(depth: u32, is_chain: bool) -> Self {
        let mut tree = Self {
            records_by_level: vec![0; depth as usize + 1],
            checksum: 0,
        };
        let mut stack = vec![ROOT];
        while let Some(branch @ [key, level, ..]) = stack.pop() {
            tree.records_by_level[level as usize] += 1;
            if key % 1024 == 0 {
                tree.checksum = branch.into_iter().fold(tree.checksum, u32::wrapping_add);
            }
            let children = match level {
                _ if level == depth => 0,
                _ if is_chain => 1,
                0 | 1 => 4,
                _ => pcg(key) % 5,
            };
            stack.extend((0..children).map(|number| {
                [
                    pcg(key.wrapping_mul(4).wrapping_add(number + 1)),
                    level + 1,
                    key,
                    number,
                ]
            }));
        }
        tree
    }

    pub fn records(&self) -> u32 {
        self.records_by_level.iter().sum()
    }
}

pub fn pcg(value: u32) -> u32 {
    let value = value.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let value = ((value >> ((value >> 28) + 4)) ^ value).wrapping_mul(277_803_737);
    (value >> 22) ^ value
}
