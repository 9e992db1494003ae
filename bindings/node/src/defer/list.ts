// Calls in order, as a few flat lists. A small step takes the engine less time than JavaScript would
// take to make objects for it.

import { areSame } from '../engine/arrays';
import type { Operand } from '../engine/executable';
import { Deferred, type Call, type Callee } from './call';

export class CallList {
  readonly callees: Callee[] = [];
  /** Of each array operand: its position in `results`, or the complement of that in `inputs`. */
  readonly places: number[] = [];
  /** The other operands. */
  readonly numbers: number[] = [];
  readonly results: Deferred[] = [];
  /** What the calls read and do not make. */
  readonly inputs: Operand[] = [];
  private readonly ordinals: number[] = [];
  /** The places of the inputs, and of results whose `index` is that in another list. */
  private readonly known = new Map<Operand, number>();

  /** A list of some calls of another. */
  static of(calls: Call[]): CallList {
    const list = new CallList();
    for (const { callee, ordinal, operands, results } of calls) {
      list.begin(callee, ordinal);
      for (const operand of operands) {
        if (typeof operand === 'object') list.places.push(list.placeOf(operand));
        else list.numbers.push(Number(operand));
      }
      for (const result of results) list.known.set(result, list.results.push(result) - 1);
    }
    return list;
  }

  /** The call's operands and results are to be pushed next. */
  begin(callee: Callee, ordinal: number): void {
    this.callees.push(callee);
    this.ordinals.push(ordinal);
  }

  makes(array: Operand): array is Deferred {
    return array instanceof Deferred && this.results[array.index] === array;
  }

  has(input: Operand): boolean {
    return this.known.has(input);
  }

  /** An array that the list has not met becomes an input. */
  placeOf(array: Operand): number {
    let place = this.makes(array) ? array.index : this.known.get(array);
    if (place === undefined) this.known.set(array, (place = -this.inputs.push(array)));
    return place;
  }

  /** `array` stands for each array operand's place, and `number` for each other operand. */
  visit<T>(
    array: (place: number) => T,
    number: (position: number, callee: Callee, parameter: number) => T,
    call: (callee: Callee, operands: T[], position: number) => void,
  ): void {
    let [places, numbers] = [0, 0];
    this.callees.forEach((callee, position) => {
      const operands = callee.takesArray.map((isArray, i) =>
        isArray ? array(this.places[places++]) : number(numbers++, callee, i),
      );
      call(callee, operands, position);
    });
  }

  get calls(): Call[] {
    const calls: Call[] = [];
    let made = 0;
    this.visit<Operand>(
      (place) => (place < 0 ? this.inputs[~place] : this.results[place]),
      (position) => this.numbers[position],
      (callee, operands, position) => {
        const results = this.results.slice(made, (made += callee.results.length));
        calls.push({ callee, ordinal: this.ordinals[position], operands, results });
      },
    );
    return calls;
  }
}

/** Whether both run the same code on the same places. */
export function haveSameStructure(
  a: Pick<CallList, 'callees' | 'places'>,
  b: Pick<CallList, 'callees' | 'places'>,
): boolean {
  if (a.callees.length !== b.callees.length) return false;
  for (let i = 0; i < a.callees.length; i++) {
    const own = a.callees[i].code;
    const other = b.callees[i].code;
    if (own !== other && own.source !== other.source) return false;
  }
  return areSame(a.places, b.places);
}
