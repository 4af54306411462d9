import "./insight.css";

export { AccessPatternView } from "./AccessPatternView";
export { AccessTable } from "./AccessTable";
export { ProfileView } from "./ProfileView";
export { Roofline } from "./Roofline";
export { statisticRows } from "./rows";
export { StatisticsView } from "./StatisticsView";
