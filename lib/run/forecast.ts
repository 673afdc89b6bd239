export { predictStep } from '../report/prediction.js';
