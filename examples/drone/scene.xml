<mujoco model="drone and marker">
  <option timestep="0.005" density="1.2" viscosity="2e-5"/>
  <include file="airframe.xml"/>
  <worldbody>
    <geom type="plane" size="10 10 0.1"/>
    <body name="marker" pos="1 0 1.5">
      <geom type="sphere" size="0.04" rgba="0.84 0.37 0 1" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
</mujoco>
