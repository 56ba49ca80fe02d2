//! A source's kernels and variables, guessed from its text with no macro expanded.

use crate::declarations::{Declaration, Entity, Outline};
use crate::tokens;
use rustc_hash::FxHashMap;

/// The qualified names of the kernels that are neither templates nor overloaded.
pub fn kernel_names(source: &str) -> Vec<String> {
    Outline::new(&tokens::code(source)).plain_kernels()
}

/// The qualified names of the `__device__` and `__constant__` variables.
pub fn variable_names(source: &str) -> Vec<String> {
    let tokens = tokens::code(source);
    let outline = Outline::new(&tokens);
    let variables = outline.declarations.iter().filter(|found| found.is_device && found.entity == Entity::Variable);
    variables.flat_map(|found| found.names.iter().map(|name| outline.qualified(found, name))).collect()
}

impl Outline<'_, '_> {
    pub(crate) fn plain_kernels(&self) -> Vec<String> {
        let is_plain = |found: &&Declaration| found.is_kernel && found.body.is_some() && found.template.is_none();
        let kernels = self.declarations.iter().filter(is_plain);
        let names: Vec<String> =
            kernels.filter_map(|found| Some(self.qualified(found, found.names.first()?))).collect();
        let mut counts = FxHashMap::<&str, usize>::default();
        names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        names.iter().filter(|name| counts[name.as_str()] == 1).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{kernel_names, variable_names};

    #[test]
    fn finds_variables_and_passes_over_functions() {
        let source = "__constant__ float weights[3] = {1, 2, 3}; __device__ int helper(int x) { int y; return x; }
            namespace state { __device__ __align__(16) unsigned *total = nullptr; } __device__ void later();";
        assert_eq!(variable_names(source), ["weights", "state::total"]);
    }

    #[test]
    fn finds_plain_kernels_and_passes_over_the_rest() {
        let source = r#"
            // __global__ void commented() {}
            #define MAKE(name) \
                __global__ void name() {}
            __global__ void declared(int);
            extern "C" { __global__ void __launch_bounds__(max(1, 2)) first(float *x) { printf("} /*"); } }
            namespace outer::inner { namespace { static __global__ void second() { if (1) {} } } }
            template <class T> __global__ void generic(T) {}
            __global__ void twin(int) {} __global__ void twin(float) {}
            __device__ int helper() { return '{'; } /* é */
            void __global__ third(void (*f)(int)) {}
        "#;
        assert_eq!(kernel_names(source), ["first", "outer::inner::second", "third"]);
    }
}
