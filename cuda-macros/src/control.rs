//! Branches and loops.

use crate::body::{Body, Lowered, Target, optional, private, unzip};
use crate::function::line;
use crate::pattern::Test;
use crate::refuse;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Arm, Block, Expr, ExprForLoop, ExprIf, ExprMatch, Label, Lifetime, RangeLimits, Result};

impl Body<'_> {
    pub(crate) fn branch(&mut self, branch: &ExprIf) -> Result<Lowered> {
        let Lowered { probe: condition, tree: condition_tree } = self.expression(&branch.cond)?;
        let Lowered { probe: then, tree: then_tree } = self.block(&branch.then_branch)?;
        let otherwise = branch.else_branch.as_ref().map(|(_, otherwise)| self.expression(otherwise)).transpose()?;
        let (otherwise, otherwise_tree) = optional(otherwise);
        let otherwise = otherwise.into_iter();
        Ok(Lowered {
            probe: quote_spanned!(branch.if_token.span=> if (#condition) #then #(else #otherwise)*),
            tree: quote!(If(&#condition_tree, &#then_tree, #otherwise_tree)),
        })
    }

    pub(crate) fn matching(&mut self, matching: &ExprMatch) -> Result<Lowered> {
        let Lowered { probe, tree } = self.expression(&matching.expr)?;
        let subject = self.taken_apart(&matching.expr, probe);
        let mut tests = Vec::new();
        let arms = matching.arms.iter().map(|arm| self.scoped(|this| this.arm(arm, &mut tests)));
        let (arms, trees) = unzip(arms.collect::<Result<_>>()?);
        let support = self.library.support(matching.span());
        let tests = tests
            .iter()
            .map(|Test { picker, same_type }| quote!(#picker if { let _ = #same_type; #support::any() } => loop {},));
        Ok(Lowered {
            probe: quote_spanned!(matching.match_token.span=> match #subject { #(#tests)* #(#arms,)* }),
            tree: quote!(Match(&#tree, &[#(#trees),*])),
        })
    }

    fn arm(&mut self, arm: &Arm, tests: &mut Vec<Test>) -> Result<Lowered> {
        let Lowered { probe: pattern, tree: pattern_tree } = self.any_pattern(&arm.pat, Some(tests))?;
        let (guard, guard_tree) = optional(arm.guard.as_ref().map(|(_, guard)| self.expression(guard)).transpose()?);
        let (Lowered { probe, tree }, guard) = (self.expression(&arm.body)?, guard.into_iter());
        Ok(Lowered {
            probe: quote!(#pattern #(if #guard)* => (#probe)),
            tree: quote!(Arm { pattern: #pattern_tree, guard: #guard_tree, body: #tree }),
        })
    }

    /// Runs `work` inside a loop or a labelled block.
    pub(crate) fn targeted<T>(
        &mut self,
        label: Option<&Label>,
        is_loop: bool,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.targets.push(Target { label: label.map(|label| label.name.clone()), is_loop });
        let result = work(self);
        self.targets.pop();
        result
    }

    /// `loop`, or with a condition `while`.
    pub(crate) fn repeat(&mut self, label: Option<&Label>, condition: Option<&Expr>, body: &Block) -> Result<Lowered> {
        self.targeted(label, true, |this| {
            let (condition, condition_tree) = optional(condition.map(|test| this.expression(test)).transpose()?);
            let head = condition.map_or(quote!(loop), |condition| quote!(while (#condition)));
            let Lowered { probe, tree } = this.block(body)?;
            Ok(Lowered { probe: quote!(#label #head #probe), tree: quote!(Loop(#condition_tree, &#tree)) })
        })
    }

    pub(crate) fn count(&mut self, counted: &ExprForLoop) -> Result<Lowered> {
        let mut adapters = Vec::new();
        let Lowered { probe: range, tree: ends } = self.range(&counted.expr, &mut adapters)?;
        let label = counted.label.as_ref();
        self.scoped(|this| {
            let Lowered { probe: pattern, tree: pattern_tree } = this.pattern(&counted.pat)?;
            let Lowered { probe, tree } = this.targeted(label, true, |this| this.block(&counted.body))?;
            let adapters = adapters.iter().map(|(_, tree)| tree);
            Ok(Lowered {
                probe: quote!(#label for #pattern in #range #probe),
                tree: quote!(For { pattern: &#pattern_tree, #ends, adapters: &[#(#adapters),*], body: &#tree }),
            })
        })
    }

    /// The tree is the fields that describe the range. Each adapter comes with whether it is `step_by`.
    fn range(&mut self, iterator: &Expr, adapters: &mut Vec<(bool, TokenStream)>) -> Result<Lowered> {
        const ADVICE: &str =
            "device code loops over ranges only: write `for i in 0..n`, with `.rev()` or `.step_by(n)`";
        match iterator {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.range(expr, adapters)
            }
            Expr::Range(range) => {
                let (Some(start), Some(end)) = (&range.start, &range.end) else {
                    return refuse(range, "a range in device code needs both ends: give them, or write `loop`");
                };
                let (Lowered { probe: start, tree: start_tree }, Lowered { probe: end, tree: end_tree }) =
                    (self.expression(start)?, self.expression(end)?);
                let (limits, inclusive) = (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
                Ok(Lowered {
                    probe: quote!(((#start) #limits (#end))),
                    tree: quote!(start: &#start_tree, end: &#end_tree, inclusive: #inclusive),
                })
            }
            Expr::MethodCall(call) => {
                let method = &call.method;
                if !matches!((&*method.to_string(), call.args.len()), ("rev", 0) | ("step_by", 1)) {
                    return refuse(method, ADVICE);
                }
                let Lowered { probe, tree } = self.range(&call.receiver, adapters)?;
                let step = call.args.first().map(|step| self.expression(step)).transpose()?;
                if step.is_some() && adapters.iter().any(|(is_step, _)| *is_step) {
                    return refuse(method, "a range in device code takes one `step_by`: multiply the steps");
                }
                let line = line(method.span());
                adapters.push(match &step {
                    Some(Lowered { tree, .. }) => (true, quote!(StepBy(&#tree, #line))),
                    None => (false, quote!(Reverse)),
                });
                let step = step.map(|step| step.probe);
                Ok(Lowered { probe: quote!(#probe.#method(#step)), tree })
            }
            _ => refuse(iterator, ADVICE),
        }
    }

    /// The position of what a `break` or a `continue` leaves, as a constant expression.
    pub(crate) fn target(&self, jump: &Expr, label: Option<&Lifetime>) -> Result<TokenStream> {
        let is_meant = |target: &Target| if label.is_some() { target.label.as_ref() == label } else { target.is_loop };
        let same: Vec<_> = self.targets.iter().enumerate().filter(|(_, target)| is_meant(target)).collect();
        match (&same[..], label) {
            ([], _) => refuse(jump, "there is no such loop here"),
            ([(number, _)], _) | ([.., (number, _)], None) => Ok(quote!(#number)),
            // Under `macro_rules!` the innermost may be invisible to this label, which only rustc can tell.
            _ => {
                let found = Lifetime::new("'__found", proc_macro2::Span::mixed_site());
                let enclose = |inner, (number, Target { label, .. }): &(usize, &Target)| quote!(#label: { #inner } break #found #number;);
                let blocks = same.iter().rev().fold(quote!(break #label;), enclose);
                Ok(quote!(#found: { #blocks }))
            }
        }
    }

    /// `(a, b) = ..`: binds the parts to new variables, then assigns each.
    pub(crate) fn destructure(&mut self, target: &Expr, value: &Expr) -> Result<Lowered> {
        let Lowered { probe: value_probe, tree: value_tree } = self.expression(value)?;
        let value_probe = self.taken_apart(value, value_probe);
        self.scoped(|this| {
            let mut assignments = Vec::new();
            let Lowered { probe, tree } = this.assignee(target, &mut assignments)?;
            let (probes, trees) = unzip(assignments);
            Ok(Lowered {
                probe: quote!({ let #probe = #value_probe; #(#probes;)* }),
                tree: quote!(Block(&[Let(&#tree, &#value_tree), #(#trees),*], None)),
            })
        })
    }

    /// Gives a pattern of the same form as `target`.
    fn assignee(&mut self, target: &Expr, assignments: &mut Vec<Lowered>) -> Result<Lowered> {
        let mut places = Vec::new();
        let pattern = self.assignee_pattern(target, &mut places);
        for (place, number) in places {
            let (Lowered { probe, tree }, part) = (self.expression(place)?, &self.scope[number]);
            assignments
                .push(Lowered { probe: quote!(#probe = #part), tree: quote!(Assign(&#tree, &Variable(#number))) });
        }
        Ok(pattern)
    }

    fn assignee_pattern<'e>(&mut self, target: &'e Expr, places: &mut Vec<(&'e Expr, usize)>) -> Lowered {
        match target {
            Expr::Infer(_) => Lowered { probe: quote!(_), tree: quote!(Wildcard) },
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                let (probes, trees) = unzip(elems.iter().map(|part| self.assignee_pattern(part, places)).collect());
                let is_tuple = matches!(target, Expr::Tuple(_));
                let probe = if is_tuple { quote!((#(#probes,)*)) } else { quote!([#(#probes),*]) };
                Lowered { probe, tree: quote!(Parts(&[#(#trees),*])) }
            }
            place => {
                let part = private("part", self.scope.len(), place.span());
                places.push((place, self.scope.len()));
                self.scope.push(part.clone());
                Lowered { probe: quote!(#part), tree: quote!(Bind("next", false, &Wildcard)) }
            }
        }
    }
}
