//! One flow as a flat, checked graph: what a run freezes and stores.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use crate::{Condition, Place, Properties, Property};

/// The job type of a node that holds an embedded flow.
pub(crate) const FLOW_TYPE: &str = "flow";

/// A position in [`Flow::nodes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeIndex(pub u32);

impl NodeIndex {
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// A flow with its embedded flows expanded, each embedding a separate instance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub name: String,
    /// The top-level `config` of a `.flow` file.
    pub config: Properties,
    /// The `.properties` files that its jobs inherit.
    pub shared: Vec<Properties>,
    /// A node comes after its parents and after its scope.
    pub nodes: Vec<Node>,
    pub trigger: Option<Trigger>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The nested id, as in `outer:inner:job`.
    pub id: String,
    pub name: String,
    pub job_type: String,
    /// Azkaban's id of the flow that this node embeds.
    pub embeds: Option<String>,
    /// The embedding node that holds this one.
    pub scope: Option<NodeIndex>,
    /// The nodes of the same scope that this one waits for.
    pub parents: Vec<NodeIndex>,
    /// The nodes of the same scope that wait for this one.
    pub children: Vec<NodeIndex>,
    pub condition: Option<Condition>,
    /// Its own file or `config`.
    pub properties: Properties,
    /// Positions in [`Flow::shared`], weakest first.
    pub inherits: Vec<usize>,
    /// The default working folder, relative to the project's root, which is `""`.
    pub folder: String,
    pub place: Place,
}

impl Node {
    pub fn is_flow(&self) -> bool {
        self.job_type == FLOW_TYPE
    }
}

/// The schedule that a `.flow` file declares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    /// Known to parse as a [`Cron`](crate::Cron).
    pub cron: String,
    /// The names of its `triggerDependencies`.
    pub dependencies: Vec<String>,
    pub place: Place,
}

impl Flow {
    /// The node with this nested id.
    pub fn find(&self, id: &str) -> Option<NodeIndex> {
        self.indices().find(|&index| self[index].id == id)
    }

    pub fn indices(&self) -> impl DoubleEndedIterator<Item = NodeIndex> + use<> {
        (0..self.nodes.len() as u32).map(NodeIndex)
    }

    /// A key that holds for the whole flow, such as an e-mail list. It is read from the top-level
    /// `config` of a `.flow` file, or from the last `.job` file and what that inherits.
    pub fn setting(&self, key: &str) -> Option<&Property> {
        let last = self.nodes.iter().rfind(|node| node.scope.is_none());
        match last.filter(|last| last.place.file.ends_with(".job")) {
            Some(last) => last.properties.get(key).or_else(|| {
                last.inherits.iter().rev().find_map(|&file| self.shared[file].get(key))
            }),
            None => self.config.get(key),
        }
    }
}

impl Index<NodeIndex> for Flow {
    type Output = Node;

    fn index(&self, index: NodeIndex) -> &Node {
        &self.nodes[index.get()]
    }
}
