// What the manual says of reviews, on top of what it says of plans. It imports nothing of the daemon's.
import { PlanModel } from './plan-model.ts';

/** A task's `stage` may also be `in review`. */
export class ReviewModel extends PlanModel {
  lands = false;
  /** The dispatches whose work may land: it needed no review, or a reviewer or a person approved that very attempt. */
  approved = new Set();

  add(spec) {
    super.add(spec);
    Object.assign(this.tasks.get(spec.name), { limit: spec.review?.rounds, rounds: 0, sendBacks: 0, verdicts: [] });
  }

  stateOf(task) {
    if (task.stage !== 'pending') return task.stage === 'in review' ? 'running' : task.stage;
    const before = this.before(task);
    if (before.some(({ stage, isHeld }) => stage === 'failed' || stage === 'cancelled' || isHeld)) return 'blocked';
    return before.every((each) => this.isDone(each)) ? 'queued' : 'waiting';
  }

  isDone({ stage, isHeld, hasLanded }) {
    return stage === 'succeeded' && !isHeld && (hasLanded || !this.lands);
  }

  succeed(task) {
    Object.assign(task, { stage: 'in review', reviewerFailures: 0, hasLanded: false });
    if (task.limit === undefined) this.approve(task);
  }

  approve(task) {
    Object.assign(task, { stage: 'succeeded', isHeld: false, rounds: 0 });
    this.approved.add(task.dispatch);
  }

  hold(task) {
    Object.assign(task, { stage: 'succeeded', isHeld: true, rounds: 0 });
  }

  review(task, verdict) {
    task.verdicts.push(verdict);
    if (verdict === 'approve') this.approve(task);
    else if (++task.rounds < task.limit) task.stage = 'pending';
    else this.hold(task);
  }

  failReview(task) {
    if (++task.reviewerFailures === 2) this.hold(task);
  }

  refuseLanding(task) {
    task.stage = task.sendBacks++ < 3 ? 'pending' : 'failed';
  }
}
