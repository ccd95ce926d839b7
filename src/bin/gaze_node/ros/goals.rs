//! The goals of one action server: which are accepted, cancelled and forgotten.

use std::time::{Duration, Instant};

use r2r::action_msgs::msg::{GoalInfo, GoalStatus};
use r2r::action_msgs::srv::CancelGoal;

use super::stamp;

const MAX_ACTIVE: usize = 128;
/// A result can be fetched for this long, or until this many goals are known.
const RESULT_LIFE: Duration = Duration::from_secs(900);
const MAX_KNOWN: usize = 256;

pub enum State<Task, Outcome> {
    Active(Task),
    Over { status: i8, result: Outcome, since: Instant },
}

pub struct Goal<Task, Outcome> {
    pub info: GoalInfo,
    pub state: State<Task, Outcome>,
}

impl<Task, Outcome> Goal<Task, Outcome> {
    pub fn end(&mut self, status: i8, result: Outcome) {
        self.state = State::Over { status, result, since: Instant::now() };
    }

    pub fn status(&self) -> GoalStatus {
        let status = match self.state {
            State::Active(_) => GoalStatus::STATUS_EXECUTING as i8,
            State::Over { status, .. } => status,
        };
        GoalStatus { goal_info: self.info.clone(), status }
    }
}

/// Oldest first.
pub struct Goals<Task, Outcome>(pub Vec<Goal<Task, Outcome>>);

impl<Task, Outcome> Goals<Task, Outcome> {
    /// Refuses a goal whose id is known.
    pub fn accept(&mut self, info: GoalInfo, start: impl FnOnce() -> Task) -> bool {
        let accepted = self.0.iter().all(|goal| goal.info.goal_id != info.goal_id);
        if accepted {
            self.0.push(Goal { info, state: State::Active(start()) });
        }
        accepted
    }

    /// Aborts the oldest active goals past the limit, and returns how many. ROS does not tell when a
    /// goal's client has gone, and such goals must not lock the next client out.
    pub fn abort_surplus(&mut self, result: impl Fn(&Task) -> Outcome) -> usize {
        let newest_first =
            self.0.iter_mut().rev().filter(|goal| matches!(goal.state, State::Active(_)));
        let abort = |goal: &mut Goal<Task, Outcome>| {
            if let State::Active(task) = &goal.state {
                goal.end(GoalStatus::STATUS_ABORTED as i8, result(task));
            }
        };
        newest_first.skip(MAX_ACTIVE).map(abort).count()
    }

    /// As `CancelGoal.srv` says: the goal with the id and all goals up to the stamp, or with neither
    /// all goals.
    pub fn cancel(
        &mut self,
        GoalInfo { goal_id, stamp }: &GoalInfo,
        result: impl Fn(&Task) -> Outcome,
    ) -> CancelGoal::Response {
        let (named, until) = (goal_id.uuid.iter().any(|byte| *byte != 0), stamp::of(stamp));
        let mut goals_canceling = Vec::new();
        for goal in &mut self.0 {
            let meant = goal.info.goal_id == *goal_id
                || until.map_or(!named, |until| stamp::of(&goal.info.stamp) <= Some(until));
            if let (true, State::Active(task)) = (meant, &goal.state) {
                goal.end(GoalStatus::STATUS_CANCELED as i8, result(task));
                goals_canceling.push(goal.info.clone());
            }
        }
        let known = self.0.iter().any(|goal| goal.info.goal_id == *goal_id);
        let return_code = match (named && goals_canceling.is_empty(), known) {
            (false, _) => CancelGoal::Response::ERROR_NONE as i8,
            (true, true) => CancelGoal::Response::ERROR_GOAL_TERMINATED as i8,
            (true, false) => CancelGoal::Response::ERROR_UNKNOWN_GOAL_ID as i8,
        };
        CancelGoal::Response { return_code, goals_canceling }
    }

    /// Forgets old results. An active goal is never forgotten.
    pub fn expire(&mut self, now: Instant) {
        let mut surplus = self.0.len().saturating_sub(MAX_KNOWN);
        self.0.retain(|goal| {
            let State::Over { since, .. } = goal.state else { return true };
            let kept = surplus == 0 && now - since < RESULT_LIFE;
            surplus = surplus.saturating_sub(1);
            kept
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Goal 0 has the id and the stamp that stand for "none".
    fn info(number: u16) -> GoalInfo {
        let mut info = GoalInfo { stamp: stamp::time(number.into()), ..Default::default() };
        info.goal_id.uuid = [&number.to_le_bytes()[..], &[0; 14]].concat();
        info
    }

    fn with_active(count: u16) -> Goals<(), ()> {
        let mut goals = Goals(Vec::new());
        assert!((1..=count).all(|number| goals.accept(info(number), || ())));
        goals
    }

    #[test]
    fn a_known_id_is_refused_and_past_the_limit_the_oldest_goal_gives_way() {
        let mut goals = with_active(128);
        assert!(!goals.accept(info(1), || ()));
        assert_eq!(goals.abort_surplus(|()| ()), 0);
        assert!(goals.accept(info(129), || ()));
        assert_eq!(goals.abort_surplus(|()| ()), 1);
        assert_eq!(goals.0[0].status().status, GoalStatus::STATUS_ABORTED as i8);
    }

    #[test]
    fn goals_are_cancelled_by_id_by_stamp_or_all_at_once() {
        let mut goals = with_active(6);
        let mut cancel = |id, until| {
            let response =
                goals.cancel(&GoalInfo { stamp: info(until).stamp, ..info(id) }, |()| ());
            let numbers = response.goals_canceling.iter().map(|goal| goal.stamp.sec);
            (response.return_code, numbers.collect::<Vec<_>>())
        };
        assert_eq!(cancel(4, 0), (0, vec![4]));
        assert_eq!(cancel(4, 0), (CancelGoal::Response::ERROR_GOAL_TERMINATED as i8, vec![]));
        assert_eq!(cancel(9, 0), (CancelGoal::Response::ERROR_UNKNOWN_GOAL_ID as i8, vec![]));
        assert_eq!(cancel(0, 2), (0, vec![1, 2]));
        assert_eq!(cancel(0, 0), (0, vec![3, 5, 6]));
    }

    #[test]
    fn results_expire_by_age_and_by_number_but_active_goals_stay() {
        let mut goals = with_active(1);
        for number in 2..=300 {
            assert!(goals.accept(info(number), || ()));
            goals.cancel(&GoalInfo { stamp: info(0).stamp, ..info(number) }, |()| ());
        }
        goals.expire(Instant::now());
        let numbers: Vec<_> = goals.0.iter().map(|goal| goal.info.stamp.sec).collect();
        assert_eq!(numbers, [vec![1], (46..=300).collect()].concat());
        goals.expire(Instant::now() + RESULT_LIFE);
        assert_eq!(goals.0.len(), 1);
    }
}
