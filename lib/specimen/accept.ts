export { accept, type Request } from '../request/accept.js';
export { type PlannedStep, planStep, planSteps } from './plan.js';
