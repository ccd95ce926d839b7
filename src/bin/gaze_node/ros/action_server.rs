//! The server side of ROS's action protocol, on plain services and topics.
//!
//! r2r 0.9.7's own server never expires a goal, and leaves a cancelled one "canceling" for ever.

use std::time::Instant;

use anyhow::Result;
use r2r::action_msgs::msg::{GoalInfo, GoalStatus, GoalStatusArray};
use r2r::action_msgs::srv::CancelGoal;
use r2r::{Node, Publisher, QosProfile, ServiceRequest, WrappedActionTypeSupport as Action};

use super::goals::{Goal, Goals, State};
use super::requests::{Requests, Services};
use super::{log, stamp};

type ResultOf<T> = <<T as Task>::Action as Action>::Result;

pub enum Step<T: Task> {
    Going(Option<<T::Action as Action>::Feedback>),
    Succeeded(ResultOf<T>),
    Aborted(ResultOf<T>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Interruption {
    Canceled,
    Stopping,
    Displaced,
}

impl Interruption {
    pub fn text(self) -> &'static str {
        match self {
            Self::Canceled => "canceled",
            Self::Stopping => "the node stops",
            Self::Displaced => "too many goals are active, and this was the oldest",
        }
    }
}

/// The work on one goal.
pub trait Task: Sized {
    type Action: Action + 'static;
    /// What the task may read and change.
    type Context<'a>;

    fn start(goal: <Self::Action as Action>::Goal, context: &Self::Context<'_>) -> Self;
    fn step(&mut self, context: &mut Self::Context<'_>) -> Step<Self>;
    fn interrupted(&self, cause: Interruption) -> ResultOf<Self>;
}

pub struct ActionServer<T: Task> {
    goal_requests: Requests<<T::Action as Action>::SendGoal>,
    result_requests: Requests<<T::Action as Action>::GetResult>,
    cancel_requests: Requests<CancelGoal::Service>,
    feedback: Publisher<<T::Action as Action>::FeedbackMessage>,
    status: Publisher<GoalStatusArray>,
    published: Vec<GoalStatus>,
    goals: Goals<T, ResultOf<T>>,
    /// The requests for results whose goals are still active.
    waiting: Vec<ServiceRequest<<T::Action as Action>::GetResult>>,
}

impl<T: Task> ActionServer<T> {
    /// `name` is a full name, after remapping.
    pub fn new(node: &mut Node, services: &mut Services, name: &str) -> Result<Self> {
        let part = |part: &str| format!("{name}/_action/{part}");
        let latched = QosProfile::default().keep_last(1).transient_local();
        Ok(Self {
            goal_requests: services.advertise(node, &part("send_goal"))?,
            result_requests: services.advertise(node, &part("get_result"))?,
            cancel_requests: services.advertise(node, &part("cancel_goal"))?,
            feedback: node.create_publisher(&part("feedback"), QosProfile::default())?,
            status: node.create_publisher(&part("status"), latched)?,
            published: Vec::new(),
            goals: Goals(Vec::new()),
            waiting: Vec::new(),
        })
    }

    /// Steps every active goal, and answers the requests that have arrived. While the node is
    /// `stopping`, active goals are aborted and new ones refused.
    pub fn serve(
        &mut self,
        context: &mut T::Context<'_>,
        clock: f64,
        stopping: bool,
    ) -> Result<()> {
        for goal in &mut self.goals.0 {
            let State::Active(task) = &mut goal.state else { continue };
            let step = if stopping {
                Step::Aborted(task.interrupted(Interruption::Stopping))
            } else {
                task.step(context)
            };
            match step {
                Step::Going(None) => {}
                Step::Going(Some(feedback)) => {
                    let id = goal.info.goal_id.clone();
                    self.feedback.publish(&T::Action::make_feedback_msg(id, feedback))?;
                }
                Step::Succeeded(result) => goal.end(GoalStatus::STATUS_SUCCEEDED as i8, result),
                Step::Aborted(result) => goal.end(GoalStatus::STATUS_ABORTED as i8, result),
            }
        }
        self.goal_requests.answer(|request| {
            let (goal_id, goal) = T::Action::destructure_goal_request_msg(request.clone());
            let info = GoalInfo { goal_id, stamp: stamp::time(clock) };
            let accepted = !stopping && self.goals.accept(info, || T::start(goal, context));
            T::Action::make_goal_response_msg(accepted, stamp::time(clock))
        });
        if self.goals.abort_surplus(|task| task.interrupted(Interruption::Displaced)) > 0 {
            log::problem("too many goals are active, so the oldest are aborted".into());
        }
        self.cancel_requests.answer(|request| {
            self.goals.cancel(&request.goal_info, |task| task.interrupted(Interruption::Canceled))
        });
        self.give_results();
        self.goals.expire(Instant::now());

        let status_list: Vec<_> = self.goals.0.iter().map(Goal::status).collect();
        if status_list != self.published {
            self.published.clone_from(&status_list);
            self.status.publish(&GoalStatusArray { status_list })?;
        }
        Ok(())
    }

    fn give_results(&mut self) {
        let arrived = std::iter::from_fn(|| self.result_requests.take());
        for request in std::mem::take(&mut self.waiting).into_iter().chain(arrived) {
            let id = T::Action::destructure_result_request_msg(request.message.clone());
            let goal = self.goals.0.iter().find(|goal| goal.info.goal_id == id);
            let (status, result) = match goal.map(|goal| &goal.state) {
                Some(State::Active(_)) => {
                    self.waiting.push(request);
                    continue;
                }
                Some(State::Over { status, result, .. }) => (*status, result.clone()),
                None => (GoalStatus::STATUS_UNKNOWN as i8, Default::default()),
            };
            Requests::respond(request, T::Action::make_result_response_msg(status, result));
        }
    }
}
