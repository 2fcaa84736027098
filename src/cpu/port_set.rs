//! A core's execution ports, and the sets of them that can do an instruction's work.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

/// Real cores have a few hundred unions. The limit keeps a contrived model file quick.
const MOST_UNIONS: usize = 2048;

/// A bit for each port.
pub type PortSet = u64;

#[derive(Clone, Debug, Default)]
pub struct Ports {
    names: Vec<String>,
    pub sets: Vec<PortSet>,
    /// Smallest first.
    unions: OnceLock<Vec<PortSet>>,
}

impl Ports {
    /// The set of these blank-separated ports, which may be new.
    pub fn set(&mut self, names: &str) -> Result<PortSet, &'static str> {
        let mut set = 0;
        for name in names.split_whitespace() {
            let number = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
                self.names.push(name.into());
                self.names.len() - 1
            });
            set |= PortSet::checked_shl(1, number as u32).ok_or("a model can have at most 64 ports")?;
        }
        if !self.sets.contains(&set) {
            self.sets.push(set);
            self.unions.take();
        }
        (set != 0).then_some(set).ok_or("a key in `ports` names no port")
    }

    pub fn unions(&self) -> &[PortSet] {
        self.unions.get_or_init(|| {
            let mut unions = self.sets.clone();
            let mut seen: FxHashSet<PortSet> = unions.iter().copied().collect();
            let mut next = 0;
            while next < unions.len() && unions.len() < MOST_UNIONS {
                let union = unions[next];
                let grown = self.sets.iter().filter(|&set| set & union != 0).map(|set| set | union);
                unions.extend(grown.filter(|&grown| seen.insert(grown)));
                next += 1;
            }
            unions.sort_by_key(|union| union.count_ones());
            unions
        })
    }

    pub fn describe(&self, set: PortSet) -> String {
        let members = self.names.iter().enumerate().filter(|(number, _)| set >> number & 1 == 1);
        let mut names: Vec<&str> = members.map(|(_, name)| name.as_str()).collect();
        names.sort_by_key(|name| (name.parse::<u32>().ok(), *name));
        match names[..] {
            // A unit behind the ports, such as `divider`.
            [unit] if unit.len() > 3 && !unit.ends_with(|letter: char| letter.is_ascii_digit()) => {
                format!("{unit} unit")
            }
            [port] => format!("port {port}"),
            _ => format!("ports {}", names.join(",")),
        }
    }
}
