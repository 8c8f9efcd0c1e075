import type { Settle } from "@nvmeof/wire";

type DialOf<Link> = (settle: Settle<Link>) => () => void;

/** The same dial, but each link that it makes is first given to `tap`, which returns its stand-in. */
export function tappedDial<Link>(dial: DialOf<Link>, tap: (link: Link) => Link): DialOf<Link> {
  return (settle) =>
    dial((outcome) => settle("error" in outcome ? outcome : { value: tap(outcome.value) }));
}
