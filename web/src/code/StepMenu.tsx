import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Choice, Id, Offer, Place } from "../api";
import { Icon } from "../controls/Icon";
import { moveFocus, Popover } from "../controls/Popover";
import { Prose, Refused } from "../controls/Prose";
import { Loaded } from "../controls/States";
import { oneLine } from "../format";
import { applySteps } from "../state/edits";
import { reportFailure } from "../state/notices";
import { useOffers } from "../state/remote";
import { focusSoon } from "../state/workspace";
import { opened, typedSteps, type Spot } from "./pointing";

const close = () => (opened.value = null);

const kindNames: Record<Place["kind"], string> = { loop: "Loop", read: "Read of", write: "Write to" };

interface OfferProps {
  offer: Offer;
  onShow: (choice: Choice) => void;
  onPick: (choice: Choice) => void;
}

/** Sizes read best from small to large. */
function inOrder(choices: Choice[]): Choice[] {
  const areSizes = choices.every(({ label }) => /^\d+$/.test(label));
  return areSizes ? [...choices].sort((a, b) => Number(a.label) - Number(b.label)) : choices;
}

function OfferRow({ offer: { title, explanation, choices }, onShow, onPick }: OfferProps) {
  const refusal = choices[0]?.refusal;
  const look = (choice: Choice) => (choice.advice && !choice.refusal ? "choice advised" : "choice");
  return (
    <li class={refusal ? "offer refused" : "offer"} role="group" aria-label={title}>
      <div class="offer-head">
        <strong>{title}</strong>
        <div class="offer-choices">
          {inOrder(choices).map((choice) => (
            <button
              type="button"
              class={look(choice)}
              aria-disabled={choice.refusal !== null}
              aria-description={choice.refusal?.reason ?? choice.advice}
              data-best={choice === choices[0] || undefined}
              data-steps={oneLine(choice.steps)}
              onFocus={() => onShow(choice)}
              onPointerMove={({ currentTarget }) => currentTarget.focus({ preventScroll: true })}
              onClick={() => !choice.refusal && onPick(choice)}
            >
              {choice.advice && !choice.refusal && <Icon name="star" />}
              {choice.label}
            </button>
          ))}
        </div>
      </div>
      <p>{refusal ? <Refused refusal={refusal} /> : <Prose text={explanation} />}</p>
    </li>
  );
}

function Offers({ offers, variant }: { offers: Offer[]; variant: Id }) {
  const [shown, setShown] = useState<Choice>();
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(
    () => list.current?.querySelector<HTMLElement>("[data-best]")?.focus({ preventScroll: true }),
    [],
  );
  if (!offers.length) return <p class="waiting">No step applies here. Try a loop around it.</p>;

  const pick = ({ steps }: Choice) => {
    close();
    reportFailure(applySteps(variant, steps));
  };
  const edit = () => {
    typedSteps.value = oneLine(shown?.steps ?? "");
    close();
    focusSoon(".step-input .cm-content");
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (by && list.current) moveFocus(list.current, /Up|Down/.test(event.key) ? ".offer" : ".choice", by);
    else if (event.key === "e") edit();
    else return;
    event.preventDefault();
  };

  return (
    <>
      <ul ref={list} class="scrolls" onKeyDown={onKeyDown}>
        {offers.map((offer) => (
          <OfferRow offer={offer} onShow={setShown} onPick={pick} />
        ))}
      </ul>
      <footer>
        <div class="row">
          <code class="grow clipped">{shown && oneLine(shown.steps)}</code>
          <button type="button" class="link" onClick={edit}>
            Edit first <kbd>E</kbd>
          </button>
        </div>
        {shown?.refusal ? (
          <p class="bad-text">
            Not legal: <Refused refusal={shown.refusal} />
          </p>
        ) : (
          <p class="muted">
            <Prose text={shown?.advice || "Proved to keep the kernel's results."} />
          </p>
        )}
      </footer>
    </>
  );
}

/** The steps that apply at a loop or an access. They are asked for once the pointer is there, ahead of the click. */
export function StepMenu({ spot: { variant, place, anchor }, isOpen }: { spot: Spot; isOpen: boolean }) {
  const offers = useOffers(variant, place, isOpen ? 0 : 40);
  if (!isOpen) return null;
  return (
    <Popover anchor={anchor} prefersSide onDismiss={close} class="step-menu" role="dialog" aria-label="Steps">
      <header>
        <strong>
          {kindNames[place.kind]} <code>{place.name}</code>
        </strong>
        {place.statement && (
          <span class="muted">
            {place.kind === "loop" ? " around" : " in"} statement <code>{place.statement}</code>
          </span>
        )}
      </header>
      <Loaded remote={offers} waiting="Proving what is legal here…">
        {(reply) => <Offers offers={reply.offers} variant={variant} />}
      </Loaded>
    </Popover>
  );
}
