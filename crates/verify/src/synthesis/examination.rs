//! The questions that the tests of a cause add to an artifact.

use super::dossier::Dossier;
use crate::case::Citation;
use crate::cause::check::{Check, Test};
use crate::cause::symptom::Showing;
use crate::cause::verdict::{account_for_blamed, candidates};
use crate::probes::RANKS_TOLD;
use crate::question::{Question, State};

/// The tests are told of so many candidates, and of the blamed service.
const CANDIDATES_TOLD: usize = 2;

impl Dossier {
    /// A test that the survey answered with its line, or of which it lacks that.
    fn question_of(&self, service: &str, check: &Check) -> Question {
        let Check { test, state, text } = check;
        let survey = self.survey();
        let citation = Citation {
            source: survey.source.clone(),
            query: survey.query.clone(),
            excerpt: text.to_owned(),
        };
        let is_known = *state != State::Unknown;
        Question {
            assertion: test.assertion(service),
            question: test.question(service),
            object: service.to_owned(),
            window: self.case.alert.window,
            state: *state,
            missing: (!is_known).then(|| text.to_owned()),
            evidence: is_known.then_some(citation),
            is_recheck: false,
            rejected: None,
            chart: None,
            test: Some(*test),
        }
    }

    fn symptom_question(&self) -> Option<Question> {
        let survey = self.survey();
        let symptom = survey.symptom.as_ref()?;
        let state = match symptom.showing {
            Showing::Abnormal => State::Confirmed,
            Showing::Normal => State::Refuted,
            Showing::NotCompared => State::Unknown,
        };
        let check = Check {
            test: Test::Symptom,
            state,
            text: symptom.text.clone(),
        };
        let mut question = self.question_of(&survey.object, &check);
        question.chart.clone_from(&symptom.chart);
        if let Some(citation) = &mut question.evidence {
            citation.source.clone_from(&symptom.source);
        }
        Some(question)
    }

    /// The last test. The survey is not told the conclusion, so the line that it cites is of a probe of the blamed service.
    fn blamed_question(&self) -> Option<Question> {
        let check = account_for_blamed(self.survey(), &self.hypothesis)?;
        let blamed = self.hypothesis.blamed.as_ref()?;
        let mut question = self.question_of(blamed, &check);
        if check.state != State::Unknown {
            question.assertion = format!("{} Found: {}.", question.assertion, check.text);
            let mut answered = self.answers.iter().skip(1).map(|answer| &answer.result);
            let own = answered.find(|own| own.object == *blamed && !own.lines.is_empty());
            let cited = own.unwrap_or(self.survey());
            question.evidence = cited.lines.first().map(|line| Citation {
                source: cited.source.clone(),
                query: cited.query.clone(),
                excerpt: line.clone(),
            });
        }
        Some(question)
    }

    pub(super) fn examination(&self) -> Vec<Question> {
        let survey = self.survey();
        let mut questions = Vec::from_iter(self.symptom_question());
        // With no candidate, the loudest service shows why none is.
        let told = candidates(survey).count().clamp(1, CANDIDATES_TOLD);
        for (position, rank) in survey.ranking.iter().take(RANKS_TOLD).enumerate() {
            if position < told || self.hypothesis.blamed.as_ref() == Some(&rank.service) {
                let checks = rank.checks.iter();
                questions.extend(checks.map(|check| self.question_of(&rank.service, check)));
            }
        }
        questions.extend(self.blamed_question());
        questions
    }
}
