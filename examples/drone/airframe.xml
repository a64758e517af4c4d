<mujoco>
  <asset>
    <mesh name="hull" file="hull.obj"/>
  </asset>
  <default>
    <default class="rotor">
      <geom type="cylinder" size="0.09 0.006" mass="0.05" rgba="0.34 0.71 0.91 1"/>
    </default>
    <default class="arm">
      <geom type="capsule" size="0.01" mass="0.1" rgba="0.3 0.3 0.3 1"/>
    </default>
    <!-- The drone weighs 1 kg, so each rotor hovers near the middle of its range. -->
    <motor ctrlrange="0 5"/>
  </default>
  <worldbody>
    <body name="drone" pos="0 0 0.7">
      <freejoint name="flight"/>
      <geom type="mesh" mesh="hull" mass="0.6" rgba="0 0.45 0.7 1"/>
      <geom class="arm" fromto="-0.2 -0.2 0 0.2 0.2 0"/>
      <geom class="arm" fromto="-0.2 0.2 0 0.2 -0.2 0"/>
      <geom class="rotor" pos="0.2 0.2 0.02"/>
      <geom class="rotor" pos="-0.2 0.2 0.02"/>
      <geom class="rotor" pos="-0.2 -0.2 0.02"/>
      <geom class="rotor" pos="0.2 -0.2 0.02"/>
      <site name="centre"/>
      <site name="front left" pos="0.2 0.2 0.02"/>
      <site name="rear left" pos="-0.2 0.2 0.02"/>
      <site name="rear right" pos="-0.2 -0.2 0.02"/>
      <site name="front right" pos="0.2 -0.2 0.02"/>
    </body>
  </worldbody>
  <!-- Neighbouring rotors turn opposite ways, so their drag can steer the yaw. -->
  <actuator>
    <motor site="front left" gear="0 0 1 0 0 0.03"/>
    <motor site="rear left" gear="0 0 1 0 0 -0.03"/>
    <motor site="rear right" gear="0 0 1 0 0 0.03"/>
    <motor site="front right" gear="0 0 1 0 0 -0.03"/>
  </actuator>
  <sensor>
    <gyro name="spin" site="centre"/>
  </sensor>
</mujoco>
