// Times three.js on the scene and camera path of select.cpp: cull, then LOD.update.
//
//     node three_select.mjs FOLDER GROUPS    # FOLDER holds node_modules/three
//
// Prints one line of JSON. World matrices are computed once, outside the timing.

import { pathToFileURL } from "node:url";

const [folder, count] = [process.argv[2], Number(process.argv[3])];
const THREE = await import(pathToFileURL(`${folder}/node_modules/three/build/three.module.js`));

const FRAMES_PER_TURN = 1200;
const SIZE = 0.05;
// The distances at which a box of this size crosses the thresholds of select.cpp.
const DISTANCES = [0, 0.7, 0.98, 1.39, 1.97];

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;

const groups = Array.from({ length: count }, () => {
  const group = new THREE.LOD();
  group.position.set(random() - 0.5, random() - 0.5, random() - 0.5);
  for (const distance of DISTANCES) group.addLevel(new THREE.Object3D(), distance, 0.05);
  group.updateMatrixWorld();
  return group;
});

const camera = new THREE.PerspectiveCamera(THREE.MathUtils.radToDeg(0.36), 1920 / 1080, 0.01, 100);
camera.up.set(0, 0, 1);
const frustum = new THREE.Frustum();
const matrix = new THREE.Matrix4();
const sphere = new THREE.Sphere(undefined, SIZE * 0.6);

function frame(number) {
  const angle = (2 * Math.PI * number) / FRAMES_PER_TURN;
  camera.position.set(1.3 * Math.cos(angle), 1.3 * Math.sin(angle), 0.4);
  camera.lookAt(0, 0, 0);
  camera.updateMatrixWorld();
  frustum.setFromProjectionMatrix(
    matrix.multiplyMatrices(camera.projectionMatrix, camera.matrixWorldInverse),
  );
  let inView = 0;
  for (let i = 0; i < count; ++i) {
    const group = groups[i];
    sphere.center.copy(group.position);
    group.visible = frustum.intersectsSphere(sphere);
    if (!group.visible) continue;
    group.update(camera);
    ++inView;
  }
  return inView;
}

const WARM_UP = 50;
const FRAMES = 150;
for (let number = 0; number < WARM_UP; ++number) frame(number);
let inView = 0;
const start = process.hrtime.bigint();
for (let number = WARM_UP; number < WARM_UP + FRAMES; ++number) inView += frame(number);
const seconds = Number(process.hrtime.bigint() - start) / 1e9 / FRAMES;
console.log(JSON.stringify({ seconds, in_view: inView / FRAMES, revision: THREE.REVISION }));
