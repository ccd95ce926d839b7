//! The server side of ROS's action protocol, on plain services and topics.
//!
//! r2r 0.9.7's own server never expires a goal, and leaves a cancelled one "canceling" for ever.

use std::time::{Duration, Instant};

use anyhow::Result;
use r2r::action_msgs::msg::{GoalInfo, GoalStatus, GoalStatusArray};
use r2r::action_msgs::srv::CancelGoal;
use r2r::{Node, Publisher, QosProfile, ServiceRequest, WrappedActionTypeSupport as Action};

use crate::requests::Requests;
use crate::situation::Situation;
use crate::stamp;

const MAX_ACTIVE: usize = 64;
/// A result can be fetched for this long, or until this many goals are known.
const RESULT_LIFE: Duration = Duration::from_secs(900);
const MAX_KNOWN: usize = 256;

type ResultOf<T> = <<T as Task>::Action as Action>::Result;

pub enum Step<T: Task> {
    Going(Option<<T::Action as Action>::Feedback>),
    Succeeded(ResultOf<T>),
    Aborted(ResultOf<T>),
}

/// The work on one goal.
pub trait Task: Sized {
    type Action: Action + 'static;

    fn start(goal: <Self::Action as Action>::Goal, now: &Situation) -> Self;
    /// Called for every frame, and at least ten times a second.
    fn step(&mut self, now: &mut Situation) -> Step<Self>;
    /// The result of a goal that is cancelled, or else cut short because the node stops.
    fn interrupted(&self, canceled: bool) -> ResultOf<Self>;
}

enum State<T: Task> {
    Active(T),
    Over { status: i8, result: ResultOf<T>, since: Instant },
}

struct Goal<T: Task> {
    info: GoalInfo,
    state: State<T>,
    waiting: Vec<ServiceRequest<<T::Action as Action>::GetResult>>,
}

impl<T: Task> Goal<T> {
    fn status(&self) -> i8 {
        match self.state {
            State::Active(_) => GoalStatus::STATUS_EXECUTING as i8,
            State::Over { status, .. } => status,
        }
    }

    fn is_active(&self) -> bool {
        matches!(self.state, State::Active(_))
    }

    fn end(&mut self, status: i8, result: ResultOf<T>) {
        self.state = State::Over { status, result, since: Instant::now() };
    }
}

pub struct ActionServer<T: Task> {
    goal_requests: Requests<<T::Action as Action>::SendGoal>,
    result_requests: Requests<<T::Action as Action>::GetResult>,
    cancel_requests: Requests<CancelGoal::Service>,
    feedback: Publisher<<T::Action as Action>::FeedbackMessage>,
    status: Publisher<GoalStatusArray>,
    published: Vec<GoalStatus>,
    goals: Vec<Goal<T>>,
}

impl<T: Task> ActionServer<T> {
    /// `name` is a full name, after remapping.
    pub fn new(node: &mut Node, name: &str) -> Result<Self> {
        let part = |part: &str| format!("{name}/_action/{part}");
        let latched = QosProfile::default().keep_last(1).transient_local();
        Ok(Self {
            goal_requests: Requests::new(node, &part("send_goal"))?,
            result_requests: Requests::new(node, &part("get_result"))?,
            cancel_requests: Requests::new(node, &part("cancel_goal"))?,
            feedback: node.create_publisher(&part("feedback"), QosProfile::default())?,
            status: node.create_publisher(&part("status"), latched)?,
            published: Vec::new(),
            goals: Vec::new(),
        })
    }

    pub fn serve(&mut self, now: &mut Situation) -> Result<()> {
        for goal in &mut self.goals {
            let State::Active(task) = &mut goal.state else { continue };
            let aborted = GoalStatus::STATUS_ABORTED as i8;
            match if now.stopping { Step::Aborted(task.interrupted(false)) } else { task.step(now) }
            {
                Step::Going(None) => {}
                Step::Going(Some(feedback)) => {
                    let id = goal.info.goal_id.clone();
                    self.feedback.publish(&T::Action::make_feedback_msg(id, feedback))?;
                }
                Step::Succeeded(result) => goal.end(GoalStatus::STATUS_SUCCEEDED as i8, result),
                Step::Aborted(result) => goal.end(aborted, result),
            }
        }
        self.take_goals(now);
        self.take_cancellations();
        self.give_results();

        let status =
            |goal: &Goal<T>| GoalStatus { goal_info: goal.info.clone(), status: goal.status() };
        let status_list: Vec<_> = self.goals.iter().map(status).collect();
        if status_list != self.published {
            self.published.clone_from(&status_list);
            self.status.publish(&GoalStatusArray { status_list })?;
        }
        Ok(())
    }

    fn take_goals(&mut self, now: &Situation) {
        self.goal_requests.answer(|request| {
            let (goal_id, goal) = T::Action::destructure_goal_request_msg(request.clone());
            let accepted = !now.stopping
                && self.goals.iter().filter(|goal| goal.is_active()).count() < MAX_ACTIVE
                && self.goals.iter().all(|goal| goal.info.goal_id != goal_id);
            let stamp = stamp::time(now.clock);
            if accepted {
                let (info, state) = (
                    GoalInfo { goal_id, stamp: stamp.clone() },
                    State::Active(T::start(goal, now)),
                );
                self.goals.push(Goal { info, state, waiting: Vec::new() });
            }
            T::Action::make_goal_response_msg(accepted, stamp)
        });
    }

    fn take_cancellations(&mut self) {
        self.cancel_requests.answer(
            |CancelGoal::Request { goal_info: GoalInfo { goal_id, stamp } }| {
                let (named, until) = (goal_id.uuid.iter().any(|byte| *byte != 0), stamp::of(stamp));
                let mut goals_canceling = Vec::new();
                for goal in &mut self.goals {
                    let meant = goal.info.goal_id == *goal_id
                        || until.map_or(!named, |until| stamp::of(&goal.info.stamp) <= Some(until));
                    if let (true, State::Active(task)) = (meant, &goal.state) {
                        goal.end(GoalStatus::STATUS_CANCELED as i8, task.interrupted(true));
                        goals_canceling.push(goal.info.clone());
                    }
                }
                let known = self.goals.iter().any(|goal| goal.info.goal_id == *goal_id);
                let return_code = match (named && goals_canceling.is_empty(), known) {
                    (false, _) => CancelGoal::Response::ERROR_NONE as i8,
                    (true, true) => CancelGoal::Response::ERROR_GOAL_TERMINATED as i8,
                    (true, false) => CancelGoal::Response::ERROR_UNKNOWN_GOAL_ID as i8,
                };
                CancelGoal::Response { return_code, goals_canceling }
            },
        );
    }

    fn give_results(&mut self) {
        while let Some(request) = self.result_requests.take() {
            let id = T::Action::destructure_result_request_msg(request.message.clone());
            match self.goals.iter_mut().find(|goal| goal.info.goal_id == id) {
                Some(goal) => goal.waiting.push(request),
                None => {
                    let unknown = GoalStatus::STATUS_UNKNOWN as i8;
                    Requests::respond(
                        request,
                        T::Action::make_result_response_msg(unknown, Default::default()),
                    );
                }
            }
        }
        let mut surplus = self.goals.len().saturating_sub(MAX_KNOWN);
        self.goals.retain_mut(|goal| {
            let State::Over { status, result, since } = &goal.state else { return true };
            for request in goal.waiting.drain(..) {
                Requests::respond(
                    request,
                    T::Action::make_result_response_msg(*status, result.clone()),
                );
            }
            let kept = surplus == 0 && since.elapsed() < RESULT_LIFE;
            surplus = surplus.saturating_sub(1);
            kept
        });
    }
}
