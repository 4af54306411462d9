import { useEffect, useState } from "preact/hooks";
import { Popover } from "../controls/Popover";
import { Loaded } from "../controls/States";
import { AccessPatternView } from "../insight";
import { useAccesses } from "../state/remote";
import { opened, pointed, type Spot } from "./pointing";
import { StepMenu } from "./StepMenu";

function AccessCard({ spot: { variant, place, line, anchor } }: { spot: Spot }) {
  const accesses = useAccesses(variant);
  const { kind, name, statement } = place;
  if (kind === "loop") return null;
  return (
    <Popover anchor={anchor} class="access-card" role="tooltip">
      <Loaded remote={accesses} waiting="Simulating this access…">
        {(patterns) => (
          <AccessPatternView patterns={patterns} place={{ kind, name, statement }} line={line} />
        )}
      </Loaded>
    </Popover>
  );
}

/** The step menu after a click, or the access pattern once the pointer has come to rest. */
export function Popovers() {
  const spot = pointed.value;
  const [restedOn, setRestedOn] = useState<Spot | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setRestedOn(spot), 180);
    return () => clearTimeout(timer);
  }, [spot]);

  useEffect(() => {
    const forget = () => (pointed.value = opened.value = null); // their anchors have moved
    addEventListener("resize", forget);
    return () => {
      removeEventListener("resize", forget);
      forget();
    };
  }, []);

  const isLoop = spot?.place.kind === "loop";
  const menuSpot = opened.value ?? (isLoop ? spot : null);
  if (menuSpot) return <StepMenu key={menuSpot.place} spot={menuSpot} isOpen={opened.value !== null} />;
  return spot && spot === restedOn ? <AccessCard spot={spot} /> : null;
}
