// Each sound differs in rhythm or contour, not in pitch alone. A note is [Hz, seconds, Hz at its end]; 0 Hz rests.
export const SOUNDS = {
  armed: { label: "Armed", wave: "sine", notes: [[523, 0.1], [784, 0.14]] },
  refused: { label: "B refused", wave: "square", notes: [[196, 0.09], [0, 0.06], [196, 0.09]] },
  recording: { label: "Recording", wave: "sine", notes: [[1047, 0.3]] },
  grip_again: { label: "Grip again", wave: "triangle", notes: [[400, 0.18, 1000], [0, 0.05], [400, 0.18, 1000]] },
  gripper: { label: "Gripper confirmed", wave: "triangle", notes: [[1760, 0.05]] },
  ten_seconds: { label: "10 s left", wave: "square", notes: [[880, 0.05], [0, 0.15], [880, 0.05], [0, 0.15], [880, 0.05]] },
  saved: { label: "Saved", wave: "triangle", notes: [[523, 0.09], [659, 0.09], [784, 0.09], [1047, 0.25]] },
  discarded: { label: "Discarded", wave: "sine", notes: [[700, 0.4, 250]] },
  rejected: { label: "Rejected", wave: "sawtooth", notes: [[311, 0.2], [233, 0.2], [156, 0.35]] },
  unavailable: { label: "Unavailable", wave: "square", notes: [[660, 0.16], [440, 0.16], [660, 0.16], [440, 0.16], [660, 0.16], [440, 0.16]] },
};
const LONGEST_WAIT_S = 1;
const GAP_S = 0.06;

export const audio = new AudioContext({ latencyHint: "interactive" });
let output = null;
let freeAt = 0;

// Sounds take turns, but a rejection cuts in. While muted none is kept: it would play late.
export function play(name, cutIn = name === "rejected") {
  if (audio.state !== "running") return;
  if (!output || cutIn || freeAt - audio.currentTime > LONGEST_WAIT_S) {
    output?.disconnect();
    output = new GainNode(audio);
    output.connect(audio.destination);
    freeAt = 0;
  }
  const { wave, notes } = SOUNDS[name];
  const volume = wave === "sine" || wave === "triangle" ? 0.6 : 0.25;
  let at = Math.max(audio.currentTime, freeAt);
  for (const [hz, seconds, endHz = hz] of notes) {
    if (hz) {
      const tone = new OscillatorNode(audio, { type: wave, frequency: hz });
      const envelope = new GainNode(audio, { gain: 0 });
      tone.frequency.setValueAtTime(hz, at).linearRampToValueAtTime(endHz, at + seconds);
      envelope.gain.setValueAtTime(0, at).linearRampToValueAtTime(volume, at + 0.005);
      envelope.gain.setValueAtTime(volume, at + seconds - 0.02).linearRampToValueAtTime(0, at + seconds);
      tone.connect(envelope).connect(output);
      tone.start(at);
      tone.stop(at + seconds);
    }
    at += seconds;
  }
  freeAt = at + GAP_S;
}
