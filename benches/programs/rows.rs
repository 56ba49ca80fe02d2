//! The list of rows, and the choice among them.

use crate::apps::{self, App};
use crate::bench::Pipeline;
use crate::{gradients, pipelines, science};

#[derive(Clone, Copy)]
pub(crate) enum Program {
    App(App),
    Pipeline(Pipeline),
}

pub(crate) struct Row {
    pub(crate) set: &'static str,
    /// Such as `adi`, or `adi:loop` for another form of it, which has the same inputs and results.
    pub(crate) name: &'static str,
    pub(crate) program: Program,
}

impl Row {
    /// The name without the form.
    pub(crate) fn stem(&self) -> &'static str {
        self.name.split_once(':').map_or(self.name, |(stem, _)| stem)
    }

    fn answers_to(&self, word: &str) -> bool {
        [self.set, self.name, self.stem()].contains(&word) || (word.starts_with(':') && self.name.ends_with(word))
    }
}

/// The rows that one of the words in `only` names, or all of them.
pub(crate) fn chosen(only: Option<&str>) -> Result<Vec<Row>, String> {
    let mut rows: Vec<Row> =
        apps::ALL.iter().map(|&(name, app)| Row { set: "apps", name, program: Program::App(app) }).collect();
    for (set, lists) in
        [("pipelines", &[pipelines::ALL][..]), ("science", science::ALL), ("gradients", &[gradients::ALL])]
    {
        rows.extend(lists.concat().into_iter().map(|(name, run)| Row { set, name, program: Program::Pipeline(run) }));
    }
    if let Some(only) = only {
        if let Some(word) = only.split(',').find(|word| !rows.iter().any(|row| row.answers_to(word))) {
            let names: Vec<&str> = rows.iter().map(|row| row.name).collect();
            return Err(format!("{word} names no set, row or form; the rows are {}", names.join(", ")));
        }
        rows.retain(|row| only.split(',').any(|word| row.answers_to(word)));
    }
    Ok(rows)
}
